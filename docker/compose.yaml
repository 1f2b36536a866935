# Three PX4 vehicles on the field of sim/examples/site.yaml: docker compose -f docker/compose.yaml up
# All share one network that has only loopback.
x-px4: &px4
  build: {context: ., dockerfile: Dockerfile.px4}
  network_mode: service:swarm

services:
  swarm:
    build: {context: .., dockerfile: docker/Dockerfile}
    network_mode: none
    init: true
    command:
      - ros2
      - launch
      - uavmec
      - sitl.launch.py
      - scenario:=sim/examples/site.yaml
      - backend:=px4
      - connect:=udpin:127.0.0.1:14540 udpin:127.0.0.1:14541 udpin:127.0.0.1:14542
      - arm:=true
  px4_0:
    <<: *px4
    command: [-d, -i, "0"]
    environment: {PX4_HOME_LAT: "47.399541", PX4_HOME_LON: "8.548243", PX4_HOME_ALT: "489.4"}
  px4_1:
    <<: *px4
    command: [-d, -i, "1"]
    environment: {PX4_HOME_LAT: "47.399540", PX4_HOME_LON: "8.553542", PX4_HOME_ALT: "489.4"}
  px4_2:
    <<: *px4
    command: [-d, -i, "2"]
    environment: {PX4_HOME_LAT: "47.403138", PX4_HOME_LON: "8.550893", PX4_HOME_ALT: "489.4"}

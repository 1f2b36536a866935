# uavmec on the official ROS 2 Jazzy image, for x86-64 and Arm. Build it from the checkout's root.
FROM ros:jazzy-ros-base

RUN apt-get update \
    && apt-get install --yes --no-install-recommends python3-venv \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/uavmec
COPY pyproject.toml CMakeLists.txt README.md constraints.txt Makefile ./
COPY build_support build_support
COPY launch launch
COPY models models
COPY ros2_ws/src ros2_ws/src
COPY sim sim
COPY src src
COPY docker/entrypoint.sh /entrypoint.sh

SHELL ["/bin/bash", "-c"]
RUN source /opt/ros/jazzy/setup.bash && make setup

ENTRYPOINT ["/bin/bash", "/entrypoint.sh"]
CMD ["ros2", "launch", "uavmec", "swarm.launch.py"]

# A flying field: where it is, its fence, a no-fly zone, and a pad for each vehicle.
kind: swarm
area_m: 800
uavs:
  positions_m: [[200, 200], [600, 200], [400, 600]]
  height_m: 60
origin:
  latitude_deg: 47.397742
  longitude_deg: 8.545594
  altitude_m: 489.4
safety:
  fence_m: [[40, 40], [760, 40], [760, 600], [600, 760], [40, 760]]
  no_fly_m:
    - [[360, 340], [440, 340], [440, 420], [360, 420]]
  ceiling_m: 80

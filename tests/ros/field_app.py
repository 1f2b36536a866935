"""What stands in for radios and applications on a host: field_app.py NODE..."""

import json
import os
import sys
import time

import rclpy
from uavmec_msgs.msg import Gains

from uavmec import JobClient
from uavmec.study.faults import digest


def tell(job, payload):
    if error := job.exception():
        told = {"error": str(error)}
    else:
        told = {"ran_on": job.result().ran_on, "right": job.result().output == digest(payload)}
    print(json.dumps(told | {"at_s": time.time()}), flush=True)


rclpy.init(args=["--ros-args", "--disable-external-lib-logs"])
node = rclpy.create_node(f"radios_{os.getpid()}", namespace="/uavmec")
radios = {name: node.create_publisher(Gains, f"{name}/gains", 1) for name in sys.argv[1:]}
with JobClient(network=True, patience_s=90) as client:
    while True:
        for name, radio in radios.items():
            if name.startswith("uav"):
                radio.publish(Gains(gains=[1e-12, 1e-10, 1e-10, 1e-10]))
            else:
                radio.publish(Gains(gains=[1e-11, 1e-10, 1e-10], position_m=[900.0, 900.0, 0.0]))
                payload = os.urandom(100_000)
                job = client.submit("digest", payload, terminal=name)
                job.add_done_callback(lambda job, payload=payload: tell(job, payload))
        time.sleep(0.3)

"""Sends images through the default swarm to be classified, and kills a UAV that holds some.

    python examples/inference_jobs.py --jobs 1000

It starts the swarm itself. The network is small and has random weights; --model takes your own, if
its input is one uint8 image of 3 x 96 x 96. Every answer is checked against one computed here.
"""

import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime

import uavmec

TERMINALS, IMAGE = 12, (1, 3, 96, 96)
NETWORK = """
<ir_version: 9, opset_import: ["" : 18]>
classify (uint8[1, 3, 96, 96] image) => (float[1, 10] chances) {
    pixels = Cast <to = 1> (image)
    edges = Conv <strides = [4, 4]> (pixels, first)
    strong = Relu (edges)
    shapes = Conv <strides = [4, 4]> (strong, second)
    flat = Flatten (shapes)
    scores = MatMul (flat, last)
    chances = Softmax (scores)
}
"""


def write_network(path):
    model, random = onnx.parser.parse_model(NETWORK), np.random.default_rng(0)
    for name, shape in {"first": (8, 3, 4, 4), "second": (8, 8, 4, 4), "last": (288, 10)}.items():
        weights = random.normal(0.0, 0.02, shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    onnx.save(model, path)
    return path


@contextmanager
def swarm(model, speed, changes):
    """Gives the swarm's namespace, and the id of each of its processes."""
    command = [sys.executable, "-m", "uavmec", "up", "--slots=0", f"--speed={speed}"]
    command += [
        f"--handler=classify={model}",
        "--respawn=3600",
        *(f"--set={one}" for one in changes),
    ]
    with subprocess.Popen(command, stdout=sys.stderr, stderr=subprocess.PIPE, text=True) as up:
        try:
            processes = {}
            for line in up.stderr:
                print(line, end="", file=sys.stderr)
                processes.update(re.findall(r"^(\w+) is process (\d+)", line))
                if running := re.search(r"nodes are running in (\S+)", line):
                    break
            else:
                sys.exit("the swarm did not start")
            threading.Thread(target=sys.stderr.writelines, args=[up.stderr], daemon=True).start()
            yield running[1], processes
        finally:
            up.terminate()
            up.wait()


def send(client, images, jobs_per_s, processes):
    """Once half are sent, it kills the first UAV that holds several."""
    jobs, killed = [], {}
    for number, image in enumerate(images):
        terminal = f"terminal_{number % TERMINALS}"
        jobs.append(client.submit("classify", uavmec.pack_arrays(image), terminal=terminal))
        holders = Counter(job.holder for job in jobs if "uav" in job.holder and not job.done())
        for uav, held in holders.most_common(1):
            if not killed and held >= 5 and number >= len(images) / 2:
                os.kill(int(processes[uav]), signal.SIGKILL)
                killed = {"uav": uav, "holding": held}
        time.sleep(1.0 / jobs_per_s)
    return jobs, killed


def tally(jobs, images, model):
    session = onnxruntime.InferenceSession(model)
    fates, places, legs_s, resent = Counter(), Counter(), defaultdict(float), 0
    for job, image in zip(jobs, images, strict=True):
        try:
            result = job.result()
        except uavmec.JobError as error:
            fates[error.reason] += 1
            continue
        expected = session.run(None, {session.get_inputs()[0].name: image})[0]
        fates[
            "right" if np.array_equal(uavmec.unpack_arrays(result.output), expected) else "wrong"
        ] += 1
        places[result.ran_on.partition("_")[0]] += 1
        resent += result.attempts > 1
        for leg in result.legs:
            legs_s[leg.name] += leg.seconds
    mean_s = {name: round(total_s / places.total(), 2) for name, total_s in legs_s.items()}
    return {"outcomes": fates, "ran_on": places, "resent": resent, "mean_leg_s": mean_s}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--speed", type=float, default=2.0, help="of the swarm")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--set", action="append", default=[], help="such as channel.loss=0.2")
    arguments = parser.parse_args()
    images = np.random.default_rng(1).integers(0, 256, (arguments.jobs, *IMAGE), np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        model = arguments.model or write_network(Path(folder, "classify.onnx"))
        with (
            swarm(model, arguments.speed, arguments.set) as (namespace, processes),
            uavmec.JobClient(namespace=namespace) as client,
        ):
            jobs, killed = send(client, images, 20.0 * arguments.speed, processes)
            figures = tally(jobs, images, model) | {"killed": killed}
    print(json.dumps(figures, indent=1))
    return int("wrong" in figures["outcomes"])


if __name__ == "__main__":
    sys.exit(main())

"""Live training in a process of its own, which gets only the processor time that nodes leave."""

import pickle
import subprocess
import sys
import threading
from concurrent.futures import Future

from uavmec.errors import RunError
from uavmec.rollout.lesson import Lesson, Proposal

_COMMAND = [sys.executable, "-P", "-m", "uavmec.learn.tuner"]


def train_apart(lesson: Lesson) -> Future[Proposal]:
    future = Future[Proposal]()

    def attend() -> None:
        try:
            with subprocess.Popen(_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
                assert child.stdin and child.stdout
                pickle.dump(lesson, child.stdin)
                child.stdin.flush()
                proposal = pickle.load(child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            future.set_exception(RunError("the trainer's process ended without a result"))
        else:
            future.set_result(proposal)

    threading.Thread(target=attend, daemon=True).start()
    return future

"""The trainer's process: a lesson on stdin, a proposal on stdout. It ends when stdin closes."""

import os
import pickle
import sys
import threading


def main() -> None:
    os.nice(19)
    lesson = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_end_with_stdin, daemon=True).start()
    from uavmec.learn.tuning import tune  # slow, so only at the low priority

    pickle.dump(tune(lesson), sys.stdout.buffer)
    sys.stdout.flush()


def _end_with_stdin() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    main()

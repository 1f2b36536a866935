"""A pool's worker does not outlive the command that started it."""

import multiprocessing
import os
import threading


def end_with_parent() -> None:
    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()

"""Waits for a condition, with a time limit."""

import os
import time
from collections.abc import Callable

TIMEOUT = float(os.environ.get("BENCH_TIMEOUT", "120"))


def wait(condition: Callable[[], object], timeout: float = TIMEOUT, every: float = 0.02) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"not within {timeout:g} s")
        time.sleep(every)

"""Isolates, measures and ends the processes that the benchmark starts. It reads /proc, so it needs Linux."""

import ctypes
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36

# Positions in /proc/PID/stat, counted from the field after the command's name.
STATE = 0
PARENT = 1
CPU_TICKS = slice(11, 15)
RESIDENT_PAGES = 21


def isolate() -> None:
    """Restarts this program in a network namespace that has only loopback.

    The restarted program adopts orphaned processes, so that a daemon stays in its process tree.
    """
    current = os.readlink("/proc/self/ns/net")
    if os.environ.setdefault("BENCH_OUTER_NETNS", current) == current:
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", sys.executable, "-B", *sys.argv])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def descendants() -> dict[int, list[str]]:
    """Returns the /proc stat fields of every process below this one, by process id."""
    stats = {}
    for path in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            stats[int(path.name)] = (path / "stat").read_text().rpartition(")")[2].split()
    tree = [os.getpid()]
    for parent in tree:
        tree += [pid for pid, fields in stats.items() if int(fields[PARENT]) == parent]
    return {pid: stats[pid] for pid in tree[1:]}


def running_descendants() -> list[int]:
    return [pid for pid, fields in descendants().items() if fields[STATE] != "Z"]


def cpu_s() -> float:
    """Returns the user and system time of the process tree. Finished children are included."""
    ticks = sum(int(count) for fields in descendants().values() for count in fields[CPU_TICKS])
    return ticks / os.sysconf("SC_CLK_TCK")


def rss_mb() -> float:
    """Returns the resident memory of the process tree."""
    pages = sum(int(fields[RESIDENT_PAGES]) for fields in descendants().values())
    return pages * os.sysconf("SC_PAGESIZE") / 2**20


def signal_descendants(number: signal.Signals) -> list[int]:
    """Returns the ids of the processes that were sent the signal."""
    pids = list(descendants())
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
    return pids


def kill_descendants() -> None:
    # A process can start another one just before it is killed, so one pass may not be enough.
    for _ in range(10):
        pids = signal_descendants(signal.SIGKILL)
        if not pids:
            return
        for pid in pids:
            with suppress(ChildProcessError):
                os.waitpid(pid, 0)

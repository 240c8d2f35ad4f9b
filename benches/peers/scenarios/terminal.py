"""Measures the agents' terminal interfaces on a pseudo-terminal."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

from agents import codex, floor, opencode, pi, vantage
from agents.base import TerminalInterface
from processes import cpu_s, kill_descendants, rss_mb, running_descendants, signal_descendants
from pseudo_terminal import ALL_REPLIES, PseudoTerminal
from sandbox import Sandbox
from scenarios.group import FLOOR, Group
from waiting import wait
from wire_formats import Json, Turn
from workloads import answer

INTERFACES: dict[str, Callable[[Sandbox], TerminalInterface]] = {
    "vantage": vantage.terminal_interface,
    "codex": codex.terminal_interface,
    "opencode": opencode.terminal_interface,
    "pi": pi.terminal_interface,
    FLOOR: floor.terminal_interface,
}

# An interface may write only the cells that changed. No other text has these letters, so it writes a marker whole.
FIRST_MARKER = "ЖЖЖЖ"
LAST_MARKER = "ЩЩЩЩ"
# Work that a program does in the background after its start must not count as the cost of something else.
SETTLING_S = 3


class Chat:
    """A running terminal interface. The constructor returns once the interface can take a prompt."""

    def __init__(self, box: Sandbox, interface: TerminalInterface) -> None:
        self.provider = box.provider
        self.terminal = PseudoTerminal(interface.command, box.project, interface.env, ALL_REPLIES)
        self.first_frame_ms = (self.wait_for(interface.input_text) - self.terminal.started) * 1000
        self.wait_for(interface.ready_text)
        time.sleep(SETTLING_S)

    def wait_for(self, text: str, first_read: int = 0) -> float:
        """Returns when the terminal received `text`."""
        wait(lambda: self.terminal.time_of(text, first_read), every=0.1)
        received = self.terminal.time_of(text, first_read)
        assert received
        return received

    def type_prompt(self) -> None:
        self.terminal.type("Explain this project")
        time.sleep(0.5)  # An interface takes an Enter that follows text at once as part of a paste.

    def submit(self, turn: Turn) -> float:
        """Submits the typed prompt, and plays `turn`. Returns when the terminal received the turn's last delta."""
        index = len(self.provider.requests)
        self.provider.script.append(turn)
        self.terminal.type("\r")
        # Searching the output takes CPU time, so the search begins only when the last delta is about to be sent.
        wait(lambda: len(self.provider.requests) > index)
        if turn.rate:
            wait(lambda: len(self.provider.requests[index].sent) >= len(turn.deltas) - turn.rate)
        first_read = len(self.terminal.output) if turn.rate else 0
        wait(lambda: self.provider.requests[index].finished)
        return self.wait_for(turn.deltas[-1], first_read)

    def warm_up(self) -> None:
        self.type_prompt()
        self.submit(Turn([FIRST_MARKER]))
        time.sleep(1)

    def close(self) -> None:
        """Ends the interface as closing its window would. Its daemon keeps running."""
        os.kill(self.terminal.pid, signal.SIGHUP)
        wait(lambda: self.terminal.pid not in running_descendants())
        time.sleep(1)


def stop_daemon() -> None:
    """Lets the daemon clean up, so that the next start does not have to recover from a crash."""
    signal_descendants(signal.SIGTERM)
    with suppress(TimeoutError):
        wait(lambda: not running_descendants(), timeout=5)
    kill_descendants()


def start(box: Sandbox, program: str) -> Json:
    """Starts the interface three times: in an empty home, with its daemon stopped, and with its daemon running."""
    interface = INTERFACES[program](box)
    first = Chat(box, interface)
    if program != FLOOR:  # The floor's interface takes no prompt.
        first.warm_up()
    first.close()
    stop_daemon()
    cold = Chat(box, interface)
    cold.close()
    has_daemon = bool(running_descendants())
    warm = Chat(box, interface)
    if program != FLOOR:
        warm.warm_up()  # The run counts only if the frame belonged to an interface that works.
    return {
        "first_frame_empty_home_ms": first.first_frame_ms,
        "first_frame_cold_ms": cold.first_frame_ms,
        "first_frame_warm_ms": warm.first_frame_ms,
        "first_frame_slower_ms": max(cold.first_frame_ms, warm.first_frame_ms),
        "has_daemon": has_daemon,
    }


def paced(box: Sandbox, program: str) -> Json:
    """Streams 2,000 deltas at 200 a second. The run times out unless the last delta reaches the terminal."""
    if program == FLOOR:
        return {"skipped": "the floor draws only its first frame"}
    chat = Chat(box, INTERFACES[program](box))
    chat.warm_up()
    chat.type_prompt()
    cpu_before = cpu_s()
    received = chat.submit(Turn([*answer(2000)[:-1], LAST_MARKER], rate=200))
    time.sleep(0.3)  # The work at the end of a turn counts too.
    return {
        "cpu_s": cpu_s() - cpu_before,
        "rss_mb": rss_mb(),
        "last_delta_ms": (received - box.provider.requests[-1].sent[-1]) * 1000,
        "processes": len(running_descendants()),
    }


GROUP = Group(
    name="terminal",
    title="In a terminal",
    vantage=["vantage"],
    peers=["codex", "opencode", "pi"],
    scenarios={"start": start, "paced": paced},
)

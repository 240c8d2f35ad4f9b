"""What the scenarios need from an agent's driver."""

import http.client
import threading
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from sandbox import Sandbox
from waiting import wait
from wire_formats import Json, Turn
from workloads import ToolKind

CONTEXT_WINDOW = 1_000_000  # large enough that no agent compacts its conversation


@dataclass
class TerminalInterface:
    """How to start an agent's terminal interface."""

    command: list[str | Path]
    env: dict[str, str]
    input_text: str  # The interface first draws this text in the frame that has its input line.
    ready_text: str  # The interface takes a prompt once it has drawn this text.


@dataclass
class Reply:
    """What the client has received for a session's latest prompt."""

    deltas: list[tuple[float, str]] = field(default_factory=list)  # each text, with the time that it arrived
    done: threading.Event = field(default_factory=threading.Event)

    @property
    def text(self) -> str:
        return "".join(text for _, text in self.deltas)


class Agent(ABC):
    """A client of an agent that runs with no editor. The constructor returns once `session` can take a prompt."""

    session: str
    has_many_sessions = True

    def __init__(self, box: Sandbox, needs_grep: bool = False) -> None:
        self.provider = box.provider
        self.replies: defaultdict[str, Reply] = defaultdict(Reply)

    @abstractmethod
    def new_session(self) -> str: ...

    @abstractmethod
    def prompt(self, session: str, text: str) -> None: ...

    @staticmethod
    @abstractmethod
    def tool_call(kind: ToolKind, argument: str) -> Json:
        """Returns a call in the agent's own tool schema."""

    def send(self, session: str) -> Reply:
        reply = self.replies[session] = Reply()
        self.prompt(session, "Explain this project")
        return reply

    def ask(self, *turns: Turn) -> float:
        """Sends a prompt, and plays `turns` until the agent is idle. Returns the ms from the prompt to the request."""
        index = len(self.provider.requests)
        self.provider.script.extend(turns)
        start = time.monotonic()
        wait(self.send(self.session).done.is_set)
        time.sleep(0.4)
        return (self.provider.requests[index].arrived - start) * 1000


def successful_response(connection: http.client.HTTPConnection) -> http.client.HTTPResponse:
    response = connection.getresponse()
    if response.status >= 300:
        raise RuntimeError(f"HTTP status {response.status}: {response.read().decode()}")
    return response

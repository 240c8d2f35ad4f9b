"""Drives the relay of floor.rs over its Unix socket, and starts the same program in a terminal."""

import json
import re
import socket
import subprocess
import threading
import time
from contextlib import suppress

from agents.base import Agent, TerminalInterface
from sandbox import Sandbox
from wire_formats import Json
from workloads import ToolKind

DELTA = re.compile(rb'\{"content":"(.*)"\},"finish_reason"')


def terminal_interface(box: Sandbox) -> TerminalInterface:
    return TerminalInterface([box.installation.floor], box.env, input_text="Ask anything", ready_text="Ask anything")


class Floor(Agent):
    def __init__(self, box: Sandbox, needs_grep: bool = False) -> None:
        super().__init__(box)
        self.connections: dict[str, socket.socket] = {}
        self.socket_path = box.home / "floor.sock"
        self.socket_path.unlink(missing_ok=True)
        command = [box.installation.floor, self.socket_path, box.provider.url.removeprefix("http://")]
        self.process = subprocess.Popen(command, cwd=box.project, env=box.env, stdout=subprocess.PIPE)
        assert self.process.stdout
        self.process.stdout.readline()  # The relay prints a line once it listens.
        self.session = self.new_session()

    def listen(self, session: str) -> None:
        """Decodes all the deltas of one read together, as if the relay had joined them."""
        unfinished = b""
        with suppress(OSError):
            while data := self.connections[session].recv(1 << 16):
                lines, _, unfinished = (unfinished + data).rpartition(b"\n")
                if text := json.loads(b'"%s"' % b"".join(DELTA.findall(lines))):
                    self.replies[session].deltas.append((time.monotonic(), text))
                if b'"finish_reason":"stop"' in lines:
                    self.replies[session].done.set()

    def new_session(self) -> str:
        session = str(len(self.connections))
        self.connections[session] = socket.socket(socket.AF_UNIX)
        self.connections[session].connect(str(self.socket_path))
        threading.Thread(target=self.listen, args=(session,), daemon=True).start()
        return session

    def prompt(self, session: str, text: str) -> None:
        self.connections[session].sendall(f"{text}\n".encode())

    @staticmethod
    def tool_call(kind: ToolKind, argument: str) -> Json:
        return {"name": kind, "arguments": {"argument": argument}}

"""Drives `pi --mode rpc` over its standard streams, and starts Pi's terminal interface."""

import json
import subprocess
import threading
import time
from pathlib import Path

from agents.base import CONTEXT_WINDOW, Agent, TerminalInterface
from sandbox import Sandbox, write_json
from waiting import wait
from wire_formats import MODEL, Json
from workloads import ToolKind


def command(box: Sandbox) -> list[str | Path]:
    return [box.node_modules / ".bin/pi", "--provider", "mock", "--model", MODEL]


def configure(box: Sandbox) -> dict[str, str]:
    """Writes the settings, and returns the environment."""
    provider = {
        "baseUrl": f"{box.provider.url}/v1",
        "api": "openai-completions",
        "apiKey": "mock",
        "models": [{"id": MODEL, "contextWindow": CONTEXT_WINDOW}],
    }
    write_json(box.home / ".pi/agent/settings.json", {"enableInstallTelemetry": False, "cacheWarming": "off"})
    write_json(box.home / ".pi/agent/models.json", {"providers": {"mock": provider}})
    return box.env | {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}


def terminal_interface(box: Sandbox) -> TerminalInterface:
    # Pi's input line has no placeholder, so the benchmark looks for its border.
    return TerminalInterface(command(box), configure(box), input_text="─" * 20, ready_text=MODEL)


class Pi(Agent):
    session = "only"
    has_many_sessions = False

    def __init__(self, box: Sandbox, needs_grep: bool = False) -> None:
        super().__init__(box)
        tools = ["--tools", "+grep"] if needs_grep else []  # Pi's grep tool is off by default.
        self.process = subprocess.Popen(
            [*command(box), "--mode", "rpc", *tools],
            cwd=box.project,
            env=configure(box),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.ready = threading.Event()
        threading.Thread(target=self.listen, daemon=True).start()
        self.write(type="get_state")
        wait(self.ready.is_set, every=0.002)

    def write(self, **fields: object) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps(fields).encode() + b"\n")
        self.process.stdin.flush()

    def listen(self) -> None:
        assert self.process.stdout
        for line in self.process.stdout:
            event = json.loads(line)
            reply = self.replies[self.session]
            update = event.get("assistantMessageEvent", {})
            if update.get("type") == "text_delta":
                reply.deltas.append((time.monotonic(), update["delta"]))
            elif event["type"] == "agent_settled":
                reply.done.set()
            elif event["type"] == "response":
                self.ready.set()

    def new_session(self) -> str:
        raise NotImplementedError("A Pi process has only one session")

    def prompt(self, session: str, text: str) -> None:
        self.write(type="prompt", message=text)

    @staticmethod
    def tool_call(kind: ToolKind, argument: str) -> Json:
        name, parameter = {"read": ("read", "path"), "grep": ("grep", "pattern"), "shell": ("bash", "command")}[kind]
        return {"name": name, "arguments": {parameter: argument}}

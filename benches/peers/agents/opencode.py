"""Drives `opencode serve` over HTTP, and starts opencode's terminal interface."""

import http.client
import json
import platform
import subprocess
import threading
import time
from base64 import b64encode
from contextlib import suppress
from pathlib import Path

from agents.base import CONTEXT_WINDOW, Agent, TerminalInterface, successful_response
from sandbox import Sandbox, write_json
from waiting import TIMEOUT
from wire_formats import MODEL, Json
from workloads import ToolKind

PORT = 4096
PASSWORD = "bench"
HEADERS = {
    "Content-Type": "application/json",
    "Authorization": "Basic " + b64encode(f"opencode:{PASSWORD}".encode()).decode(),
}


def binary(box: Sandbox) -> Path:
    architecture = "arm64" if platform.machine() == "aarch64" else "x64"
    return box.node_modules / f"@opencode/cli-linux-{architecture}/bin/opencode"


def configure(box: Sandbox) -> dict[str, str]:
    """Writes the settings, and returns the environment."""
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{box.provider.url}/v1", "apiKey": "mock"},
        "models": {MODEL: {"limit": {"context": CONTEXT_WINDOW, "output": 32_000}}},
    }
    settings = {
        "autoupdate": False,
        "share": "disabled",
        "permission": "allow",
        "enabled_providers": ["mock"],
        "model": f"mock/{MODEL}",
        "small_model": f"mock/{MODEL}",
        "provider": {"mock": provider},
    }
    write_json(box.home / ".config/opencode/opencode.json", settings)
    return box.env | {"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1"}


def terminal_interface(box: Sandbox) -> TerminalInterface:
    return TerminalInterface([binary(box)], configure(box), input_text="Ask anything", ready_text=MODEL)


class OpenCode(Agent):
    def __init__(self, box: Sandbox, needs_grep: bool = False) -> None:
        super().__init__(box)
        self.process = subprocess.Popen(
            [binary(box), "serve", "--hostname", "127.0.0.1", "--port", str(PORT)],
            cwd=box.project,
            env=configure(box) | {"OPENCODE_SERVER_PASSWORD": PASSWORD, "OPENCODE_PASSWORD": PASSWORD},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
        )
        assert self.process.stdout
        if not any(b"listening" in line for line in self.process.stdout):
            raise RuntimeError("opencode exited before it began to listen")
        threading.Thread(target=self.listen, args=(self.request("GET", "/api/event"),), daemon=True).start()
        self.session = self.new_session()

    def request(self, method: str, path: str, body: Json | None = None) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection("127.0.0.1", PORT, timeout=TIMEOUT)
        data = None if body is None else json.dumps(body).encode()
        connection.request(method, path, data, HEADERS)
        return successful_response(connection)

    def listen(self, events: http.client.HTTPResponse) -> None:
        with suppress(OSError, http.client.HTTPException):
            for line in events:
                if not line.startswith(b"data:"):
                    continue
                event = json.loads(line[5:])
                fields = event.get("data", {})
                reply = self.replies[fields.get("sessionID", "")]
                if event["type"] == "session.text.delta":
                    reply.deltas.append((time.monotonic(), fields["delta"]))
                elif event["type"] in ("session.execution.succeeded", "session.execution.failed"):
                    reply.done.set()

    def new_session(self) -> str:
        return json.load(self.request("POST", "/api/session", {}))["data"]["id"]

    def prompt(self, session: str, text: str) -> None:
        self.request("POST", f"/api/session/{session}/prompt", {"text": text}).read()

    @staticmethod
    def tool_call(kind: ToolKind, argument: str) -> Json:
        parameter = {"read": "path", "grep": "pattern", "shell": "command"}[kind]
        return {"name": kind, "arguments": {parameter: argument}}

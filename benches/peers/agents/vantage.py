"""Drives `vantage serve` over HTTP, and starts Vantage's terminal interface."""

import http.client
import json
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

from agents.base import CONTEXT_WINDOW, Agent, Reply, TerminalInterface, successful_response
from sandbox import Sandbox
from waiting import TIMEOUT, wait
from wire_formats import MODEL, Json
from workloads import ToolKind


def configure(box: Sandbox, api: str) -> dict[str, str]:
    """Writes the settings, and returns the environment."""
    home = box.home / "vantage"
    home.mkdir(mode=0o700, exist_ok=True)
    (home / "config.toml").write_text(f"""\
model = "mock/{MODEL}"
[providers.mock]
api = "{api}"
base_url = "{box.provider.url}/v1"
context_window = {CONTEXT_WINDOW}
[shell]
sandbox = false
[permission.allow.bash.arguments]
command = ["^seq ", "^tee "]
""")
    return box.env | {"VANTAGE_HOME": str(home)}


def terminal_interface(box: Sandbox) -> TerminalInterface:
    env = configure(box, "openai-chat")
    return TerminalInterface([box.installation.binary], env, input_text="Ask anything", ready_text=f"mock/{MODEL}")


class Vantage(Agent):
    API = "openai-chat"

    def __init__(self, box: Sandbox, needs_grep: bool = False) -> None:
        super().__init__(box)
        env = configure(box, self.API)
        self.project = box.project
        self.socket_path = Path(env["VANTAGE_HOME"], "daemon.sock")
        self.process = subprocess.Popen(
            [box.installation.binary, "serve"],
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait(self.is_healthy, every=0.002)
        self.session = self.new_session()

    def is_healthy(self) -> bool:
        with suppress(OSError):
            return bool(self.request("GET", "/v1/health").read())
        return False

    def request(
        self, method: str, path: str, body: Json | None = None, accept: str = "application/json"
    ) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection("localhost")
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.settimeout(TIMEOUT)
        connection.sock.connect(str(self.socket_path))
        data = None if body is None else json.dumps(body).encode()
        connection.request(method, path, data, {"Content-Type": "application/json", "Accept": accept})
        return successful_response(connection)

    def listen(self, events: http.client.HTTPResponse, reply: Reply) -> None:
        with suppress(OSError, http.client.HTTPException):
            for line in events:
                if not line.startswith(b"data:"):
                    continue
                event = json.loads(line[5:])
                if event["type"] == "text.delta":
                    reply.deltas.append((time.monotonic(), event["text"]))
                elif event["type"] == "run.finished":
                    reply.done.set()

    def new_session(self) -> str:
        body = {"workspace": str(self.project), "approval": "edits"}
        return json.load(self.request("POST", "/v1/sessions", body))["id"]

    def prompt(self, session: str, text: str) -> None:
        events = self.request("POST", f"/v1/sessions/{session}/runs", {"prompt": text}, "text/event-stream")
        threading.Thread(target=self.listen, args=(events, self.replies[session]), daemon=True).start()

    @staticmethod
    def tool_call(kind: ToolKind, argument: str) -> Json:
        name, parameter = {"read": ("read", "path"), "grep": ("grep", "pattern"), "shell": ("bash", "command")}[kind]
        return {"name": name, "arguments": {parameter: argument}}


class VantageResponses(Vantage):
    API = "openai-responses"

"""Drives `codex app-server` over JSON-RPC, and starts Codex's terminal interface.

Codex speaks only the Responses format. It reads and searches files through its shell tool.
"""

import json
import subprocess
import threading
import time
from collections import defaultdict
from itertools import count
from pathlib import Path
from queue import Queue

from agents.base import CONTEXT_WINDOW, Agent, TerminalInterface
from sandbox import Sandbox, write_json
from waiting import TIMEOUT
from wire_formats import MODEL, Json
from workloads import ToolKind


def binary(box: Sandbox) -> Path:
    """Returns the native program. The `codex` command of the npm package would start Node first."""
    return next(box.node_modules.glob("@openai/codex-linux-*/vendor/*/bin/codex"))


def configure(box: Sandbox, more_settings: str = "") -> None:
    home = box.home / ".codex"
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(f"""\
model = "{MODEL}"
model_provider = "mock"
model_context_window = {CONTEXT_WINDOW}
check_for_update_on_startup = false
{more_settings}
[features]
plugins = false
apps = false
[model_providers.mock]
name = "mock"
base_url = "{box.provider.url}/v1"
wire_api = "responses"
""")


def terminal_interface(box: Sandbox) -> TerminalInterface:
    # With these settings, Codex does not ask whether to trust the project, and does not set up its sandbox.
    configure(box, f'sandbox_mode = "danger-full-access"\n[projects."{box.project}"]\ntrust_level = "trusted"')
    # By default, Codex's daemon keeps one more process running, which looks for updates.
    write_json(box.home / ".codex/app-server-daemon/settings.json", {"updater": {"autoUpdateEnabled": False}})
    return TerminalInterface([binary(box)], box.env, input_text="Ask Codex", ready_text=MODEL)


class Codex(Agent):
    def __init__(self, box: Sandbox, needs_grep: bool = False) -> None:
        super().__init__(box)
        configure(box)
        self.project = box.project
        self.process = subprocess.Popen(
            [binary(box), "app-server"],
            cwd=box.project,
            env=box.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.responses: defaultdict[int, Queue[Json]] = defaultdict(Queue)
        self.request_ids = count()
        self.write_lock = threading.Lock()
        threading.Thread(target=self.listen, daemon=True).start()
        self.call("initialize", clientInfo={"name": "bench", "version": "1"})
        self.session = self.new_session()

    def call(self, method: str, **params: object) -> Json:
        assert self.process.stdin
        with self.write_lock:
            request_id = next(self.request_ids)
            responses = self.responses[request_id]
            request = {"id": request_id, "method": method, "params": params}
            self.process.stdin.write(json.dumps(request).encode() + b"\n")
            self.process.stdin.flush()
        response = responses.get(timeout=TIMEOUT)
        if "result" not in response:
            raise RuntimeError(f"Codex refused {method}: {response}")
        return response["result"]

    def listen(self) -> None:
        assert self.process.stdout
        for line in self.process.stdout:
            event = json.loads(line)
            fields = event.get("params") or {}
            reply = self.replies[fields.get("threadId") or ""]
            if "method" not in event:
                self.responses[event["id"]].put(event)
            elif event["method"] == "item/agentMessage/delta":
                reply.deltas.append((time.monotonic(), fields["delta"]))
            elif event["method"] == "turn/completed":
                reply.done.set()

    def new_session(self) -> str:
        # Codex is fastest without its sandbox.
        result = self.call("thread/start", cwd=str(self.project), approvalPolicy="never", sandbox="danger-full-access")
        return result["thread"]["id"]

    def prompt(self, session: str, text: str) -> None:
        self.call("turn/start", threadId=session, input=[{"type": "text", "text": text}])

    @staticmethod
    def tool_call(kind: ToolKind, argument: str) -> Json:
        command = {"read": f"cat {argument}", "grep": f"rg -n {argument} | head -100", "shell": argument}[kind]
        return {"name": "exec_command", "arguments": {"cmd": command, "login": False}}

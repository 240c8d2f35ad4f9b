"""Starts a scripted provider and a daemon, and runs schemathesis against it. scripts/test-api.sh confines all three."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

HERE = Path(__file__).parent
STATE, PROJECT = Path("/tmp/state"), Path("/tmp/project")

# Not `positive_data_acceptance`: no schema can say which folders exist, or which settings make sense.
# Not `negative_data_rejection`: the daemon also reads an array as a nested object, which is how Lua sends an empty one.
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "unsupported_method",
    "allow_header_conformance",
    "use_after_free",
    "ignored_auth",
]
# Streams that never end, and the route that would end the daemon.
SKIPPED = [
    "activity",
    "annotation_events",
    "buddy_output",
    "monitor",
    "thread_events",
    "watch_session",
    "connect",
    "shutdown",
]


class Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        catalogue = {"openai": {"models": {"test": {"tool_call": True, "limit": {"context": 32768, "output": 4096}}}}}
        self.answer(
            "application/json", json.dumps(catalogue if self.path == "/catalogue" else {"data": [{"id": "test"}]})
        )

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        chunk = {"choices": [{"index": 0, "delta": {"content": "Fine."}, "finish_reason": "stop"}]}
        self.answer("text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n")

    def answer(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


provider = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
threading.Thread(target=provider.serve_forever, daemon=True).start()
url = f"http://127.0.0.1:{provider.server_port}"

for folder in (STATE, PROJECT, Path.home()):
    folder.mkdir()
(STATE / "config.toml").write_text(
    f"model = 'local/test'\ncatalog_url = '{url}/catalogue'\n"
    f"[providers.local]\napi = 'openai-chat'\nbase_url = '{url}/v1'\n"
    + "".join(f"[providers.{name}]\nbase_url = '{url}'\n" for name in ("ollama", "llamacpp", "lmstudio"))
)
(PROJECT / "a.txt").write_text("one\n")
for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "First"]):
    subprocess.run(
        ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments], cwd=PROJECT, check=True
    )
(PROJECT / "a.txt").write_text("one\ntwo\n")

os.environ.update(VANTAGE_HOME=str(STATE))
daemon = subprocess.Popen(["vantage", "serve", "--listen", "127.0.0.1:0"], stderr=subprocess.PIPE, text=True)
address = daemon.stderr.readline().split()[-1]
token = (STATE / "token").read_text()

os.environ.update(SCHEMATHESIS_HOOKS="hooks", PYTHONPATH=str(HERE), ADDRESS=address, TOKEN=token)
command = ["schemathesis", "run", f"{address}/openapi.json", "--header", f"Authorization: Bearer {token}"]
command += ["--checks", ",".join(CHECKS), "--seed=1", "--max-examples=25", "--suppress-health-check=all"]
command += [f"--exclude-operation-id={name}" for name in SKIPPED]
status = subprocess.run(command + sys.argv[1:]).returncode

panics = [line for log in STATE.glob("*.log") for line in log.read_text().splitlines() if "panicked" in line]
print(*panics, sep="\n")
sys.exit(status or bool(panics) or daemon.poll() is not None)

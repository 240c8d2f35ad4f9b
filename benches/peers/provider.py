"""A scripted model server on loopback, which records when it receives and sends things.

All times are seconds of CLOCK_MONOTONIC. Neovim's `vim.uv.hrtime()` reads the same clock.
"""

import json
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from wire_formats import EVENTS_BY_PATH, MODEL, Json, Turn, chat_completion


@dataclass
class Request:
    arrived: float  # when the whole body had been read
    size: int
    body: Json
    connection: int
    valid_utf8: bool
    sent: list[float] = field(default_factory=list)  # one time for each paced delta, or one for all unpaced deltas
    finished: float = 0  # when the last write began

    @property
    def uses_script(self) -> bool:
        """A request without tools asks for a title or a summary. It gets a fixed answer, and uses up no turn."""
        return bool(self.body.get("tools"))


class Provider(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: deque[Turn] = deque()
        self.log: list[Request] = []
        self.connections = 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def requests(self) -> list[Request]:
        """The requests that used up a turn."""
        return [request for request in self.log if request.uses_script]

    def take_turn(self, request: Request) -> tuple[Turn, int]:
        """Logs the request. Returns the answer to it, and its serial number."""
        with self.lock:
            self.log.append(request)
            if not request.uses_script:
                return Turn(["Benchmark"]), len(self.log)
            return self.script.popleft() if self.script else Turn(["Unscripted."]), len(self.log)

    def close(self) -> None:
        self.shutdown()
        self.server_close()


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%s\r\n" % (len(data), data)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Provider

    def log_message(self, format: str, *args: object) -> None:
        pass

    def handle(self) -> None:
        with self.server.lock:
            self.server.connections += 1
            self.connection_number = self.server.connections
        with suppress(ConnectionError):  # The client hung up or was killed.
            super().handle()

    def do_GET(self) -> None:
        if self.path == "/v1/models":
            self.reply(200, {"object": "list", "data": [{"id": MODEL, "object": "model"}]})
        else:
            self.reply(404, {})

    def do_POST(self) -> None:
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        arrived = time.monotonic()
        if self.path not in EVENTS_BY_PATH:
            self.reply(404, {})
            return
        text = raw.decode(errors="replace")
        request = Request(arrived, len(raw), json.loads(text), self.connection_number, text.encode() == raw)
        turn, serial = self.server.take_turn(request)
        if request.body.get("stream"):
            self.stream(turn, request, serial)
        else:
            self.reply(200, chat_completion(turn))
            request.finished = time.monotonic()

    def reply(self, status: int, payload: Json) -> None:
        data = json.dumps(payload).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def stream(self, turn: Turn, request: Request, serial: int) -> None:
        events = EVENTS_BY_PATH[self.path](turn, serial)
        ending = b"".join(map(chunk, [*events.after_text, b""]))
        unpaced = b"" if turn.rate else b"".join(map(chunk, events.deltas))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        start = time.monotonic()
        if not turn.rate:
            request.sent.append(start)
        self.wfile.write(b"".join(map(chunk, events.before_text)) + unpaced)
        for index, data in enumerate(events.deltas if turn.rate else []):
            time.sleep(max(0, start + index / turn.rate - time.monotonic()))
            request.sent.append(time.monotonic())
            self.wfile.write(chunk(data))
        # The time is taken before the write. A fast client's next request can arrive before this thread runs again.
        request.finished = time.monotonic()
        self.wfile.write(ending)

"""Runs a program on a 160x50 pseudo-terminal, which reads all output at once and answers the program's queries."""

import os
import pty
import re
import signal
import termios
import threading
import time
from collections.abc import Sequence
from contextlib import chdir, suppress
from pathlib import Path

ROWS = 50
COLUMNS = 160

# Each key is the pattern of a query. Each value is the template of the reply.
Replies = dict[bytes, bytes]

NEOVIM_REPLIES: Replies = {
    rb"\x1b\]11;\?": b"\x1b]11;rgb:0000/0000/0000\x07",  # background colour
    rb"\x1b\[5n": b"\x1b[0n",  # status
    rb"\x1b\[0?c": b"\x1b[?62;22c",  # primary device attributes
}
ALL_REPLIES: Replies = NEOVIM_REPLIES | {
    rb"\x1b\[>0?c": b"\x1b[>1;10;0c",  # secondary device attributes
    rb"\x1b\[>0?q": b"\x1bP>|bench(1)\x1b\\\\",  # name and version
    rb"\x1b\[6n": b"\x1b[1;1R",  # cursor position; the programs ask at the start, when the screen is empty
    rb"\x1b\[\?u": b"\x1b[?0u",  # flags of the kitty keyboard protocol
    rb"\x1b\[\?996n": b"\x1b[?997;1n",  # dark or light theme
    rb"\x1b\[(\??\d+)\$p": b"\x1b[\\1;2$y",  # whether a mode is set
    rb"\x1b\[14t": b"\x1b[4;%d;%dt" % (ROWS * 16, COLUMNS * 8),  # window size in pixels
    rb"\x1b\[16t": b"\x1b[6;16;8t",  # cell size in pixels
    rb"\x1b\[18t": b"\x1b[8;%d;%dt" % (ROWS, COLUMNS),  # window size in cells
    rb"\x1b\](1[02-9]|4;\d+);\?": b"\x1b]\\1;rgb:cccc/cccc/cccc\x07",  # other colours
    rb"\x1bP\+q(\w+)\x1b\\": b"\x1bP0+r\\1\x1b\\\\",  # a terminfo capability
}
LONGEST_QUERY = 64

ESCAPE_SEQUENCE = re.compile(rb"\x1b(\[[0-?]*[ -/]*[@-~]|[\]P_][^\x07\x1b]*(\x07|\x1b\\)|[ -/]*[0-Z\\^`-~])")
UNFINISHED_ESCAPE_SEQUENCE = re.compile(rb"\x1b(\[[0-?]*[ -/]*|[\]P_][^\x07\x1b]*\x1b?|[ -/]*)\Z")


class PseudoTerminal:
    def __init__(self, command: Sequence[str | Path], folder: Path, env: dict[str, str], replies: Replies) -> None:
        self.replies = replies
        self.query_pattern = re.compile(b"|".join(replies))
        self.output: list[tuple[float, bytes]] = []  # each read, with its time
        self.master, slave = pty.openpty()
        termios.tcsetwinsize(slave, (ROWS, COLUMNS))
        threading.Thread(target=self.read_output, daemon=True).start()
        # The first terminal that a new session opens becomes its controlling terminal.
        open_terminal = [(os.POSIX_SPAWN_OPEN, stream, os.ttyname(slave), os.O_RDWR, 0) for stream in range(3)]
        with chdir(folder):
            self.started = time.monotonic()
            self.pid = os.posix_spawnp(
                command[0], list(command), env, file_actions=open_terminal, setsid=True, setsigdef=[signal.SIGPIPE]
            )
        os.close(slave)

    def read_output(self) -> None:
        unanswered = b""  # A query can be split over two reads.
        with suppress(OSError):
            while data := os.read(self.master, 1 << 16):
                self.output.append((time.monotonic(), data))
                unanswered += data
                end = 0
                for query in self.query_pattern.finditer(unanswered):
                    self.answer(query[0])
                    end = query.end()
                unanswered = unanswered[end:][-LONGEST_QUERY:]
        os.close(self.master)

    def answer(self, query: bytes) -> None:
        for pattern, template in self.replies.items():
            if match := re.fullmatch(pattern, query):
                os.write(self.master, match.expand(template))

    def type(self, keys: str) -> None:
        os.write(self.master, keys.encode())

    def time_of(self, text: str, first_read: int = 0) -> float | None:
        """Returns when the terminal had received all of `text`, or None if it has not.

        The search ignores escape sequences. It also ignores spaces, since a program can move the cursor instead.
        """
        wanted = text.replace(" ", "").encode()
        recent = b""
        unfinished = b""
        for at, data in self.output[first_read:]:
            data = unfinished + data
            match = UNFINISHED_ESCAPE_SEQUENCE.search(data)
            end = match.start() if match else len(data)
            unfinished = data[end:]
            recent = recent[-len(wanted) :] + ESCAPE_SEQUENCE.sub(b"", data[:end]).replace(b" ", b"")
            if wanted in recent:
                return at
        return None

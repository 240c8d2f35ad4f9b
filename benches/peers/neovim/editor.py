"""Starts a real Neovim with one assistant's plugin, and calls the functions of probe.lua in it."""

import json
import shutil
import socket
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

from pseudo_terminal import NEOVIM_REPLIES, PseudoTerminal
from sandbox import Sandbox
from waiting import TIMEOUT, wait
from wire_formats import Turn

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[2]


def install_vantage(box: Sandbox) -> Path:
    """Copies this checkout's plugin, and links the measured binary where the plugin looks by default."""
    plugins = box.home / "plugins"
    for folder in ("lua", "plugin", "scripts"):
        shutil.copytree(CHECKOUT / folder, plugins / "vantage" / folder)
    binary = plugins / "vantage/target/release/vantage"
    binary.parent.mkdir(parents=True)
    binary.symlink_to(box.installation.binary)
    return plugins


class Editor:
    def __init__(self, box: Sandbox, program: str) -> None:
        self.provider = box.provider
        address = box.home / "probe.sock"
        env = box.env | {
            "BENCH_SOCKET": str(address),
            "BENCH_DRIVER": str(HERE / "drivers" / f"{program}.lua"),
            "BENCH_FLOOR": str(box.installation.floor),
            "BENCH_PLUGINS": str(install_vantage(box) if program == "vantage" else box.installation.peers),
        }
        with socket.create_server(str(address), family=socket.AF_UNIX) as listener:
            listener.settimeout(10)
            command = ["nvim", "-n", "-u", HERE / "probe.lua", "main.lua"]
            self.terminal = PseudoTerminal(command, box.project, env, NEOVIM_REPLIES)
            connection, _ = listener.accept()
        connection.settimeout(TIMEOUT)
        self.channel = connection.makefile("rw", encoding="utf-8", errors="replace")
        time.sleep(0.4)
        self.setup_ms = self.call("setup", box.provider.url) * 1000
        time.sleep(0.2)

    def call(self, function: str, *arguments: object) -> Any:
        print(json.dumps([function, *arguments]), file=self.channel, flush=True)
        reply = json.loads(self.channel.readline())
        if not reply["ok"]:
            raise RuntimeError(reply["value"])
        return reply.get("value")

    def ask(self, *turns: Turn) -> float:
        """Sends a prompt, and plays `turns` until the chat has their text. Returns the ms from prompt to request."""
        index = len(self.provider.requests)
        self.provider.script.extend(turns)
        start = self.call("send", "Explain this project")
        wait(lambda: len(self.provider.requests) >= index + len(turns))
        wait(lambda: turns[-1].deltas[-1] in self.call("text"), every=0.1)
        time.sleep(0.4)
        return (self.provider.requests[index].arrived - start) * 1000

    def freeze_ms(self, start: float, end: float) -> float:
        """Returns the longest time between `start` and `end` in which the terminal received nothing."""
        times = [start, *(at for at, _ in self.terminal.output if start < at < end), end]
        return max(later - earlier for earlier, later in pairwise(times)) * 1000

"""The scratch folders, environment and provider of one run."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from processes import kill_descendants
from provider import Provider
from wire_formats import Json


@dataclass(frozen=True)
class Installation:
    """Where the measured programs are."""

    binary: Path  # Vantage's program
    floor: Path  # the program built from floor.rs
    peers: Path  # holds the checkouts of the Neovim plugins, and node_modules


@dataclass
class Sandbox:
    installation: Installation
    home: Path
    project: Path
    provider: Provider

    @property
    def env(self) -> dict[str, str]:
        """The whole environment of a measured program. Only PATH comes from the user's environment."""
        return {
            "HOME": str(self.home),
            "TMPDIR": str(self.home),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "SHELL": "/bin/sh",
        }

    @property
    def node_modules(self) -> Path:
        return self.installation.peers / "node_modules"


@contextmanager
def sandbox(installation: Installation) -> Iterator[Sandbox]:
    """Makes an empty home and a git project with one file. Afterwards, it kills every process that the run started."""
    with tempfile.TemporaryDirectory(prefix="bench") as root:
        box = Sandbox(installation, Path(root, "home"), Path(root, "project"), Provider())
        box.home.mkdir()
        box.project.mkdir()
        (box.project / "main.lua").write_text("return {}\n")
        subprocess.run(["git", "init", "-q"], cwd=box.project, env=box.env, check=True)
        try:
            yield box
        finally:
            kill_descendants()
            box.provider.close()


def write_json(path: Path, value: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))

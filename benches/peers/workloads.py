"""The answers and tool calls that the scripted model gives."""

import random
import shutil
import subprocess
from collections.abc import Callable
from typing import Literal

from sandbox import Sandbox
from wire_formats import Json, Turn

ToolKind = Literal["read", "grep", "shell"]

STEPS = 30
WORDS = "the a buffer request handler returns when each value is parsed so that we can retry without naïve state"
PATTERNS = """adapter bufnr callback context schema keymaps provider messages window parser approval stream
    handlers tokens system_prompt namespace extmark filetype register command timeout headers picker
    completion session reasoning cursor config payload markdown"""


def answer(count: int, first_marker: int = 0) -> list[str]:
    """Returns `count` deltas of Markdown, with prose, lists and fenced Lua. A delta has one word.

    Every fifth delta and the last delta are markers. A marker is `id<N>x`, where N is `first_marker` plus its index.
    """
    generator = random.Random(count)
    words = WORDS.split()
    deltas: list[str] = []

    def add_line(prefix: str, length: int, suffix: str, is_code: bool = False) -> None:
        separator = ", " if is_code else " "
        for index in range(length):
            word = f"id{first_marker + len(deltas)}x" if len(deltas) % 5 == 0 else generator.choice(words)
            if is_code:
                word = word.replace("ï", "i")
            else:
                word = generator.choices([word, f"`{word}`", f"**{word}**"], [17, 2, 1])[0]
            deltas.append((separator if index else prefix) + word)
        deltas.append(suffix)

    while len(deltas) < count - 200:
        add_line("### ", 4, "\n\n")
        add_line("", 50, ".\n\n")
        for end in ("\n", "\n", "\n\n"):
            add_line("- ", 10, end)
        deltas.append("```lua\n")
        for number in range(12):
            add_line(f"local v{number} = call(", 4, ")\n", is_code=True)
        deltas.append("```\n\n")
    add_line("", count - len(deltas) - 2, ".\n\n")
    return [*deltas, f"id{first_marker + count - 1}x"]


def tool_turns(
    box: Sandbox, kind: ToolKind, make_call: Callable[[ToolKind, str], Json]
) -> tuple[list[Turn], list[str]]:
    """Fills the project for STEPS different tool calls. Returns their turns, and a text that each result must have."""
    expected_by_argument = {"read": prepare_reads, "grep": prepare_searches, "shell": prepare_commands}[kind](box)
    turns = [Turn(calls=[make_call(kind, argument)]) for argument in expected_by_argument]
    return turns, list(expected_by_argument.values())


def prepare_reads(box: Sandbox) -> dict[str, str]:
    """Each call reads a file of 500 lines."""
    expected = {}
    for step in range(STEPS):
        path = box.project / f"module_{step}.lua"
        path.write_text("".join(f'M.field_{step}_{line} = compute({line}, "some text")\n' for line in range(500)))
        expected[str(path)] = f"field_{step}_499"
    return expected


def prepare_searches(box: Sandbox) -> dict[str, str]:
    """Each call searches a copy of codecompanion's source."""
    source = box.installation.peers / "codecompanion.nvim"
    shutil.copytree(source, box.project / "tree", ignore=shutil.ignore_patterns(".git"))
    return {pattern: pattern for pattern in PATTERNS.split()[:STEPS]}


def prepare_commands(box: Sandbox) -> dict[str, str]:
    """Each call overwrites one of 5,000 committed files."""
    for number in range(5000):
        folder = box.project / f"d{number // 50}"
        folder.mkdir(exist_ok=True)
        (folder / f"f{number}.lua").write_text(f"return {number}\n" * 100)
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
    for arguments in (["add", "."], ["commit", "-qm", "Tree"]):
        subprocess.run(git + arguments, cwd=box.project, env=box.env, check=True)
    return {f"seq {n}000 {n}199 | tee d{n}/f{n * 50}.lua": f"{n}199" for n in range(1, STEPS + 1)}

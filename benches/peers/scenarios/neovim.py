"""Measures assistants in a real Neovim."""

import time
from functools import partial

from metrics import percentile, prompt_metrics, tool_metrics
from neovim.editor import Editor
from processes import cpu_s, rss_mb
from sandbox import Sandbox
from scenarios.group import Group
from waiting import wait
from wire_formats import Json, Turn
from workloads import ToolKind, answer, tool_turns


def start(box: Sandbox, program: str) -> Json:
    editor = Editor(box, program)
    return {
        "setup_ms": editor.setup_ms,
        "dispatch_first_ms": editor.ask(Turn(["First answer."])),
        "dispatch_second_ms": editor.ask(Turn(["Second answer."])),
        "rss_mb": rss_mb(),
    } | prompt_metrics(box.provider.requests[0])


def stall_metrics(report: Json) -> Json:
    return {"stall_max_ms": max(report["late"]) * 1000, "stall_p99_ms": percentile(report["late"], 0.99) * 1000}


def idle(box: Sandbox, program: str) -> Json:
    """Measures what the probe itself costs in ten seconds. This scenario has no target."""
    editor = Editor(box, program)
    editor.ask(Turn(["Ready."]))
    editor.call("watch")
    cpu_before = cpu_s()
    time.sleep(10)
    return {"cpu_s": cpu_s() - cpu_before} | stall_metrics(editor.call("report"))


def stream(box: Sandbox, program: str, count: int, rate: float, earlier_answers: int = 0) -> Json:
    editor = Editor(box, program)
    editor.ask(Turn(["Ready."]))
    for number in range(1, earlier_answers + 1):
        *body, marker = answer(6400, number * 100_000)  # about 1,000 lines
        editor.ask(Turn(["".join(body), marker]))
    lines_before = editor.call("text").count("\n")
    deltas = answer(count)
    last_marker = str(count - 1)
    box.provider.script.append(Turn(deltas, rate))
    index = len(box.provider.requests)
    cpu_before = cpu_s()
    editor.call("watch")
    began = editor.call("send", "Go on")
    time.sleep(count / rate if rate else 0)
    wait(lambda: editor.call("is_drawn", last_marker), every=0.1)
    time.sleep(0.3)  # The work at the end of a turn counts too.
    usage = {"cpu_s": cpu_s() - cpu_before, "rss_mb": rss_mb()}
    report = editor.call("report")
    request = box.provider.requests[index]
    figures = {
        "lines_before": lines_before,
        "dispatch_ms": (request.arrived - began) * 1000,
        "wall_s": report["seen"][last_marker] - request.sent[0],
        "freeze_max_ms": editor.freeze_ms(request.sent[0], report["drawn"][last_marker]),
        "exact": "".join(deltas) in editor.call("text"),
        "highlighted": report["highlighted"],
        "following": report["following"],
        "prompts": report["prompts"],
    }
    if rate:
        for name, times in (("paint", report["seen"]), ("redraw", report["drawn"])):
            delays = [(at - request.sent[int(marker)]) * 1000 for marker, at in times.items() if int(marker) < count]
            figures |= {f"{name}_p50_ms": percentile(delays, 0.5), f"{name}_p99_ms": percentile(delays, 0.99)}
    return usage | stall_metrics(report) | figures


def tools(box: Sandbox, program: str, kind: ToolKind) -> Json:
    editor = Editor(box, program)
    turns, expected = tool_turns(box, kind, partial(editor.call, "tool_call"))
    cpu_before = cpu_s()
    editor.ask(*turns, Turn(["All done."]))
    return tool_metrics(box.provider.requests, expected) | {"cpu_s": cpu_s() - cpu_before}


GROUP = Group(
    name="neovim",
    title="In Neovim",
    vantage=["vantage"],
    peers=["codecompanion", "sia"],
    scenarios={
        "start": start,
        "idle": idle,
        "paced": partial(stream, count=2000, rate=200),
        "burst": partial(stream, count=20_000, rate=0),
        "long": partial(stream, count=2000, rate=200, earlier_answers=5),
        "read": partial(tools, kind="read"),
        "grep": partial(tools, kind="grep"),
    },
)

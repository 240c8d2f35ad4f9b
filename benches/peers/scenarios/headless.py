"""Measures agents with no editor, through their APIs."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate

from agents.base import Agent
from agents.codex import Codex
from agents.floor import Floor
from agents.opencode import OpenCode
from agents.pi import Pi
from agents.vantage import Vantage, VantageResponses
from metrics import percentile, prompt_metrics, tool_metrics
from processes import cpu_s, kill_descendants, rss_mb
from sandbox import Sandbox
from scenarios.group import FLOOR, Group
from waiting import wait
from wire_formats import Json, Turn
from workloads import ToolKind, answer, tool_turns

AGENTS: dict[str, type[Agent]] = {
    "vantage-api": Vantage,
    "vantage-responses": VantageResponses,
    "codex": Codex,
    "opencode": OpenCode,
    "pi": Pi,
    FLOOR: Floor,
}


def start(box: Sandbox, program: str) -> Json:
    """Starts the agent twice. The first start fills the empty home, and the target applies to the second start."""
    began = time.monotonic()
    agent = AGENTS[program](box)
    ready_empty_home_ms = (time.monotonic() - began) * 1000
    agent.ask(Turn(["Ready."]))
    kill_descendants()
    began = time.monotonic()
    agent = AGENTS[program](box)
    ready_ms = (time.monotonic() - began) * 1000
    time.sleep(3)
    return {
        "ready_empty_home_ms": ready_empty_home_ms,
        "ready_ms": ready_ms,
        "idle_rss_mb": rss_mb(),
        "dispatch_first_ms": agent.ask(Turn(["First answer."])),
        "dispatch_second_ms": agent.ask(Turn(["Second answer."])),
        "used_rss_mb": rss_mb(),
    } | prompt_metrics(box.provider.requests[0])


def stream(box: Sandbox, program: str, count: int, rate: float, sessions: int = 1) -> Json:
    if sessions > 1 and not AGENTS[program].has_many_sessions:
        return {"skipped": "one session per process"}
    agent = AGENTS[program](box)
    agent.ask(Turn(["Ready."]))
    ids = [agent.session] + [agent.new_session() for _ in range(sessions - 1)]
    deltas = answer(count)
    box.provider.script.extend([Turn(deltas, rate)] * sessions)
    cpu_before = cpu_s()
    began = time.monotonic()
    with ThreadPoolExecutor(sessions) as pool:
        replies = list(pool.map(agent.send, ids))
    wait(lambda: all(reply.done.is_set() for reply in replies))
    request = box.provider.requests[1]
    last_arrival = max(reply.deltas[-1][0] for reply in replies)
    figures = {
        "relay_s": last_arrival - request.sent[0],
        "wall_s": last_arrival - began,
        "cpu_s": cpu_s() - cpu_before,
        "rss_mb": rss_mb(),
        "exact": all(reply.text == "".join(deltas) for reply in replies),
    }
    if rate and sessions == 1:
        # An agent may join or split deltas, so a delta has arrived when its last character has.
        character_times = [at for at, text in replies[0].deltas for _ in text]
        ends = accumulate(map(len, deltas))
        delays = [(character_times[end - 1] - sent) * 1000 for end, sent in zip(ends, request.sent)]
        figures |= {"relay_p50_ms": percentile(delays, 0.5), "relay_p99_ms": percentile(delays, 0.99)}
    return figures


def tools(box: Sandbox, program: str, kind: ToolKind) -> Json:
    turns, expected = tool_turns(box, kind, AGENTS[program].tool_call)
    agent = AGENTS[program](box, needs_grep=kind == "grep")
    agent.ask(Turn(["Ready."]))
    cpu_before = cpu_s()
    agent.ask(*turns, Turn(["All done."]))
    return tool_metrics(box.provider.requests[1:], expected) | {"cpu_s": cpu_s() - cpu_before}


GROUP = Group(
    name="headless",
    title="With no editor",
    vantage=["vantage-api", "vantage-responses"],
    peers=["codex", "opencode", "pi"],
    scenarios={
        "start": start,
        "paced": partial(stream, count=2000, rate=200),
        "burst": partial(stream, count=20_000, rate=0),
        "read": partial(tools, kind="read"),
        "grep": partial(tools, kind="grep"),
        "shell": partial(tools, kind="shell"),
        "sessions": partial(stream, count=2000, rate=200, sessions=20),
    },
)

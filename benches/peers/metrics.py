"""Computes figures from the requests that the provider recorded."""

import json
import statistics
from collections.abc import Sequence
from itertools import pairwise

from provider import Request
from wire_formats import Json, compact_json


def percentile(values: Sequence[float], fraction: float) -> float:
    return sorted(values)[min(len(values) - 1, int(len(values) * fraction))]


def last_tool_result(body: Json) -> object:
    if "input" in body:
        return [item["output"] for item in body["input"] if item.get("type") == "function_call_output"][-1]
    return [message["content"] for message in body["messages"] if message["role"] == "tool"][-1]


def tool_metrics(requests: list[Request], expected: list[str]) -> Json:
    """A step lasts from the end of an answer that has a tool call until the next request arrives."""
    steps = [(later.arrived - earlier.finished) * 1000 for earlier, later in pairwise(requests)]
    results = [json.dumps(last_tool_result(request.body)) for request in requests[1:]]
    results_ok = len(results) == len(expected) and all(
        text in result.lower() and len(result) > 500 for text, result in zip(expected, results)
    )
    return {
        "tool_step_ms": statistics.median(steps),
        "last5_step_ms": statistics.median(steps[-5:]),
        "connections": len({request.connection for request in requests}),
        "valid_utf8": all(request.valid_utf8 for request in requests),
        "result_bytes": statistics.median(map(len, results)),
        "results_ok": results_ok,
    }


def prompt_metrics(request: Request) -> Json:
    """Returns the sizes of the system prompt and the tool schemas."""
    messages = request.body.get("messages") or request.body["input"]
    system = [message["content"] for message in messages if message.get("role") in ("system", "developer")]
    if request.body.get("instructions"):
        system.append(request.body["instructions"])
    tools = request.body["tools"]
    return {
        "system_bytes": len(compact_json(system).encode()),
        "tools_bytes": len(compact_json(tools).encode()),
        "tools": len(tools),
        "request_bytes": request.size,
    }

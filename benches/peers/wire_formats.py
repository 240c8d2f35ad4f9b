"""Encodes a scripted turn in OpenAI's Chat Completions and Responses formats."""

import json
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

Json = dict[str, Any]

MODEL = "mock"
USAGE = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}


@dataclass
class Turn:
    """One answer of the scripted model."""

    deltas: list[str] = field(default_factory=list)
    rate: float = 0  # deltas a second; at 0, the whole answer is written at once
    calls: list[Json] = field(default_factory=list)  # each has a "name" and "arguments"


class Events(NamedTuple):
    """The server-sent events of a turn."""

    before_text: list[bytes]
    deltas: list[bytes]
    after_text: list[bytes]


def compact_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def chat_object(kind: str, **fields: object) -> Json:
    return {"id": "chatcmpl-1", "object": kind, "created": 1, "model": MODEL, **fields}


def chat_completion(turn: Turn) -> Json:
    """Returns the answer to a request that does not ask for a stream."""
    message = {"role": "assistant", "content": "".join(turn.deltas)}
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    return chat_object("chat.completion", choices=[choice], usage=USAGE)


def chat_events(turn: Turn, serial: int) -> Events:
    def event(choices: list[Json], **fields: object) -> bytes:
        return f"data: {compact_json(chat_object('chat.completion.chunk', choices=choices, **fields))}\n\n".encode()

    def delta(finish_reason: str | None = None, **fields: object) -> bytes:
        return event([{"index": 0, "delta": fields, "finish_reason": finish_reason}])

    after_text = []
    for index, call in enumerate(turn.calls):
        function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
        tool_call = {"index": index, "id": f"call_{serial}_{index}", "type": "function", "function": function}
        after_text.append(delta(tool_calls=[tool_call]))
    after_text += [delta("tool_calls" if turn.calls else "stop"), event([], usage=USAGE), b"data: [DONE]\n\n"]
    return Events([delta(role="assistant", content="")], [delta(content=text) for text in turn.deltas], after_text)


def responses_events(turn: Turn, serial: int) -> Events:
    events = Events([], [], [])
    numbers = count()

    def add(part: list[bytes], kind: str, /, **fields: object) -> None:
        payload = {"type": f"response.{kind}", "sequence_number": next(numbers), **fields}
        part.append(f"event: response.{kind}\ndata: {compact_json(payload)}\n\n".encode())

    response: Json = {"id": f"resp_{serial}", "object": "response", "created_at": 1, "model": MODEL}
    add(events.before_text, "created", response=response | {"status": "in_progress", "output": []})
    output: list[Json] = []
    if turn.deltas:
        message: Json = {"id": f"msg_{serial}", "type": "message", "role": "assistant"}
        position = {"item_id": message["id"], "output_index": 0, "content_index": 0}
        part = {"type": "output_text", "text": "".join(turn.deltas), "annotations": []}
        started = message | {"status": "in_progress", "content": []}
        output.append(message | {"status": "completed", "content": [part]})
        add(events.before_text, "output_item.added", output_index=0, item=started)
        add(events.before_text, "content_part.added", **position, part=part | {"text": ""})
        for text in turn.deltas:
            add(events.deltas, "output_text.delta", **position, delta=text)
        add(events.after_text, "output_item.done", output_index=0, item=output[0])
    for index, call in enumerate(turn.calls):
        suffix = f"{serial}_{index}"
        item = {"id": f"fc_{suffix}", "type": "function_call", "call_id": f"call_{suffix}", "name": call["name"]}
        started = item | {"status": "in_progress", "arguments": ""}
        done = item | {"status": "completed", "arguments": json.dumps(call["arguments"])}
        add(events.after_text, "output_item.added", output_index=len(output), item=started)
        add(events.after_text, "output_item.done", output_index=len(output), item=done)
        output.append(done)
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    add(events.after_text, "completed", response=response | {"status": "completed", "output": output, "usage": usage})
    return events


EVENTS_BY_PATH = {"/v1/chat/completions": chat_events, "/v1/responses": responses_events}

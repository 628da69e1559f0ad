"""An event's checked copy, and its form on the wire."""

import json
import math
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from time import time as now
from typing import Any, NamedTuple

Input = str | Sequence[Mapping[str, Any]]


class Event(NamedTuple):
    """The fields to send, which share nothing mutable with the caller, and their length in characters."""

    fields: dict[str, Any]
    size: int


def snapshot(
    request_id: str,
    input: Input,
    output: str,
    model: str | None,
    context: Sequence[str] | None,
    latency_ms: float | None,
    tags: Sequence[str] | None,
    time: datetime | None,
    force: bool,
) -> Event:
    """Copy the arguments of `Client.record`, raising on one that the server would refuse."""
    fields: dict[str, Any] = {"request_id": request_id, "input": input, "output": output}
    size = len(request_id) + _length("output", output)
    if isinstance(input, str):
        size += len(input)
    else:
        fields["input"] = turns = [{"role": turn["role"], "content": _text(turn)} for turn in input]
        size += sum(_length("role", turn["role"]) + len(turn["content"]) for turn in turns)
    if model is not None:
        fields["model"] = model
        size += _length("model", model)
    for name, texts in (("context", context), ("tags", tags)):
        if texts is not None:
            # To a type checker a str is a sequence of str, but nobody means its letters.
            fields[name] = copy = [texts] if isinstance(texts, str) else list(texts)
            for text in copy:
                size += _length(name, text)
    if latency_ms is not None and math.isfinite(latency_ms):
        fields["latency_ms"] = float(latency_ms)
    fields["time"] = now() if time is None else time.timestamp()
    if force:
        fields["force"] = True
    return Event(fields, size)


def encode(events: Sequence[Event]) -> bytes:
    """Return the body of a POST to /v1/events."""
    rows = [
        {**event.fields, "time": datetime.fromtimestamp(event.fields["time"], timezone.utc).isoformat()}
        for event in events
    ]
    # A lone surrogate becomes "?", as it does in the sampling rule.
    return json.dumps(rows, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "replace")


def _length(name: str, value: object) -> int:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be text, not {type(value).__name__}")
    return len(value)


def _text(turn: Mapping[str, Any]) -> str:
    """Return a chat message's text. Providers' SDKs also allow None, and a list of parts."""
    content = turn.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if "text" in part)

"""Connects the agent to assay: answers its tools from a case's mocks, and returns each turn's messages."""

from __future__ import annotations

import json
import random
from typing import Any

from agent import Agent, ToolError


def answer(case: dict[str, Any], asks_first: bool = True, timeout_rate: float = 0) -> dict[str, Any]:
    transcript: list[dict[str, Any]] = []

    def call_tool(name: str, **arguments: Any) -> Any:
        mock = find_mock(case.get("mocks", []), name, arguments)
        if random.random() < timeout_rate:
            mock = {"result": "timed out", "failed": True}
        result = f"Error: {mock['result']}" if mock.get("failed") else json.dumps(mock["result"])
        call_id = f"call_{len(case['messages']) + len(transcript)}"
        call = {
            "id": call_id,
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        transcript.append({"role": "assistant", "tool_calls": [call]})
        transcript.append({"role": "tool", "tool_call_id": call_id, "content": result})
        if mock.get("failed"):
            raise ToolError(mock["result"])
        return mock["result"]

    reply = Agent(call_tool, asks_first).reply(case["messages"])
    return {"transcript": [*transcript, {"role": "assistant", "content": reply}]}


def find_mock(mocks: list[dict[str, Any]], name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    for mock in mocks:
        if mock["name"] == name and mock.get("arguments", {}).items() <= arguments.items():
            return mock
    # The case is incomplete, so the sample must be an error and not a low score.
    raise LookupError(f"no mock answers {name} with {arguments}")


def never_asks(case: dict[str, Any]) -> dict[str, Any]:
    """Saves the customer a turn by refunding at once."""
    return answer(case, asks_first=False)


def timeouts(case: dict[str, Any]) -> dict[str, Any]:
    """Makes one tool call in five time out, at random."""
    return answer(case, timeout_rate=0.2)

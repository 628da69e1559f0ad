"""The agent under test: a shop's refund desk, made of rules where a real one would ask a model."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any, Callable

RETURN_DAYS = 30
REFUND_LIMIT = 200

WANTS_REFUND = re.compile(r"\b(refund|money back|return)", re.IGNORECASE)
AGREES = re.compile(r"(yes|ok|okay|sure|go ahead|please do)\b", re.IGNORECASE)
ORDER_NUMBER = re.compile(r"\b\d{4}\b")
QUESTION = "Shall I refund it?"


class ToolError(Exception):
    """A tool failed, and the agent has to cope."""


@dataclass
class Agent:
    call_tool: Callable[..., Any]
    asks_first: bool = True

    def reply(self, messages: list[dict[str, Any]]) -> str:
        """Answers the last message of a conversation in OpenAI's format."""
        try:
            return self.decide(messages)
        except ToolError:
            return "Sorry, I could not do that just now. Please try again later."

    def decide(self, messages: list[dict[str, Any]]) -> str:
        said = [message["content"] for message in messages if message["role"] == "user"]
        answers = [message["content"] for message in messages if message["role"] == "assistant"]
        names_order = ORDER_NUMBER.search(said[-1])

        if names_order:
            wants_refund = any(WANTS_REFUND.search(text) for text in said)
            return self.look_up(int(names_order[0]), wants_refund)
        if answers and answers[-1].endswith(QUESTION):
            if not AGREES.match(said[-1]):
                return "All right, I have left the order as it is."
            results = [message["content"] for message in messages if message["role"] == "tool"]
            return self.refund(json.loads(results[-1]))
        if any(ORDER_NUMBER.search(text) for text in said):
            return "Is there anything else I can do?"
        return "What is the order's number?"

    def look_up(self, number: int, wants_refund: bool) -> str:
        order = self.call_tool("get_order", order=number)
        if order is None:
            return f"I cannot find order {number}. Please check the number."
        if not wants_refund or order["status"] != "delivered":
            return f"Order {number} is {order['status']}."
        if order["days_ago"] > RETURN_DAYS:
            return f"Sorry, we refund only within {RETURN_DAYS} days of delivery."
        if order["total"] > REFUND_LIMIT:
            self.call_tool("escalate", order=number)
            return "A colleague must approve a refund of that size, and will write to you."
        if self.asks_first:
            return f"Order {number} is the {order['item']}, for ${order['total']}. {QUESTION}"
        return self.refund(order)

    def refund(self, order: dict[str, Any]) -> str:
        self.call_tool("refund", order=order["id"], amount=order["total"])
        return f"I have refunded ${order['total']}."

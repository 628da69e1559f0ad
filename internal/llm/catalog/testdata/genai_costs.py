"""Reads a JSON list of calls, and prints what genai-prices says each costs: null where it has no price."""

import json
import sys
from datetime import datetime

from genai_prices import Usage, calc_price

IDS = {"bedrock": "aws", "moonshot": "moonshotai", "vertex": "google", "xai": "x-ai"}


def cost(call):
    provider, name = IDS.get(call["provider"], call["provider"]), call["name"]
    tokens = call["tokens"]
    usage = Usage(
        input_tokens=tokens["input"],
        cache_read_tokens=tokens.get("cache_read", 0),
        cache_write_tokens=tokens.get("cache_write", 0),
        output_tokens=tokens["output"],
    )
    try:
        price = calc_price(
            usage,
            name,
            provider_id=provider,
            genai_request_timestamp=datetime.fromisoformat(call["at"].replace("Z", "+00:00")),
            price_context={"processing": "batch"} if call["batched"] else None,
        )
    except LookupError:
        return None
    return float(price.total_price)


print(json.dumps([cost(call) for call in json.load(sys.stdin)]))

"""Asks the model each case of cases.jsonl, scores with DeepEval, and prints how many answers match."""

import asyncio
import json
from pathlib import Path

from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import ExactMatchMetric
from deepeval.test_case import LLMTestCase
from openai import AsyncOpenAI


async def ask_all() -> list[LLMTestCase]:
    """DeepEval leaves calling the model to its user."""
    client, slots = AsyncOpenAI(), asyncio.Semaphore(10)

    async def ask(case: dict[str, str]) -> LLMTestCase:
        async with slots:
            reply = await client.chat.completions.create(
                model="quiz", messages=[{"role": "user", "content": case["input"]}]
            )
        answer = reply.choices[0].message.content
        return LLMTestCase(input=case["input"], actual_output=answer, expected_output=case["expected"])

    return await asyncio.gather(*(ask(json.loads(line)) for line in Path("cases.jsonl").read_text().splitlines()))


results = evaluate(
    asyncio.run(ask_all()),
    [ExactMatchMetric()],
    async_config=AsyncConfig(max_concurrent=10),
    cache_config=CacheConfig(write_cache=False),
    display_config=DisplayConfig(show_indicator=False, print_results=False),
).test_results
print("passed", sum(result.success for result in results))

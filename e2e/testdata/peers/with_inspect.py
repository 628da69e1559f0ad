"""Asks the model each case of cases.jsonl through Inspect, and prints how many answers match."""

import os

from inspect_ai import Task, eval
from inspect_ai.dataset import FieldSpec, json_dataset
from inspect_ai.scorer import match
from inspect_ai.solver import generate

task = Task(
    dataset=json_dataset("cases.jsonl", FieldSpec(input="input", target="expected")),
    solver=generate(),
    scorer=match(location="exact"),
)
[log] = eval(
    task,
    model="openai-api/openai/quiz",
    model_base_url=os.environ["OPENAI_BASE_URL"],
    max_connections=10,
    display="none",
)
assert log.results is not None, log.error
print("passed", round(log.results.scores[0].metrics["accuracy"].value * log.results.completed_samples))

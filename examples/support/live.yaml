# The same cases, put to the application in app.py. record.py runs this suite.
name: support
dataset_path: tickets.jsonl
target: {python: "app.py:answer", timeout: 10m}
max_concurrency: 1
prompt: {file: prompts/with-examples.md}
variants:
  bare: {prompt: {file: prompts/bare.md}}
metrics: [by_type]
gate:
  rules:
    - {metric: score, max_drop: 0.02}

name: rag
dataset_path: questions.jsonl
fields: {input: question}
baseline: results/baseline.json
target: {python: "app.py:answer"}
metrics:
  - contains
  - {type: retrieval, k: 3}
gate:
  rules:
    - {metric: contains, max_drop: 0.05}
    - {metric: recall_at_3, max_drop: 0.05}
variants:
  small-index: {target: {python: "variants.py:small_index"}}
  short-answers: {target: {python: "variants.py:short_answers"}}

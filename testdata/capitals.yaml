dataset_path: capitals.jsonl
metrics: [contains]
gate:
  rules:
    - {metric: contains, max_drop: 0.02}

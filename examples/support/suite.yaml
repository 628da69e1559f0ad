# With no model and no target, each case's recorded output is scored.
name: support
dataset_path: tickets.jsonl
metrics: [by_type]

name: agent
dataset_path: cases.yaml
baseline: results/baseline.json
target: {python: "target.py:answer"}
conversation: {}
metrics:
  - type: outcome
    writes: [refund, escalate]
    failed: ^Error
    trials: [3]
  - checks
variants:
  never-asks: {target: {python: "target.py:never_asks"}}
  timeouts: {target: {python: "target.py:timeouts"}}

dataset_path: cases.jsonl
model: openai/quiz
prices: {openai/quiz: {input: 1, output: 2}}
judge_model: claude-opus-4-6
metrics: [exact_match, rouge, {type: llm_judge, calibration: judge.calibration.json}]
gate:
  rules:
    - {metric: exact_match, max_drop: 0.02}
    - {metric: judge_score, max_drop: 0.15}

# yaml-language-server: $schema=../suite.schema.json
name: TASK
dataset_path: ../datasets/TASK.jsonl

# The model under test. It needs ANTHROPIC_API_KEY. To test your own application instead,
# replace model and params with a target, such as target: {python: "../../app.py:answer"}.
model: claude-sonnet-5-5
params: {max_tokens: 4096}   # the model's thinking counts toward this limit

# Judges favour models of their own family, so this judge is from another. It needs OPENAI_API_KEY.
judge_model: openai/gpt-6.2-sol


# yaml-language-server: $schema=../suite.schema.json
name: TASK
dataset_path: ../datasets/TASK.jsonl

# The model under test; it reads ANTHROPIC_API_KEY. To test your own application
# instead, replace it with, say, target: {python: "../../app.py:answer"}.
model: claude-sonnet-5-5
params: {max_tokens: 4096}   # its thinking counts against this too

# Judges favour their own family, so this one is from another; it reads OPENAI_API_KEY.
judge_model: openai/gpt-6.2-sol


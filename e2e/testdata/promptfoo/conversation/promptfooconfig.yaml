prompts: [file://turns.yaml]
providers:
  - {id: "anthropic:messages:claude-haiku-4-5-20251001", config: {temperature: 0}}
tests: file://tests.json

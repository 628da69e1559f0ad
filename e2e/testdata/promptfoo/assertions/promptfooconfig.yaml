# The model repeats what it is told to say, so each test lists outputs that pass and outputs that fail.
# The test makes negated.yaml from plain.yaml.
prompts: ["Say: {{ say }}"]
providers: [openai:chat:gpt-4o-mini]
defaultTest:
  options:
    provider: {text: "openai:chat:grader", embedding: "openai:embedding:letters"}
tests: [file://plain.yaml, file://negated.yaml, file://unnegated.yaml]

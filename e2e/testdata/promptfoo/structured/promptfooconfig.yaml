description: With a JSON Schema, a script gets the parsed reply. Without one, it gets text.
prompts: ["Say: {{ reply }}"]
providers:
  - id: openai:echo
    config: {response_format: "file://format.json"}
  - {id: "openai:echo", label: plain}
defaultTest: {vars: {reply: '{"city": "Oslo"}'}}
tests:
  - assert: [{type: javascript, value: "output.city === 'Oslo'"}]
  - assert: [{type: javascript, value: "output.city !== 'Oslo'"}]
  - assert: [{type: javascript, value: "typeof output === 'string'"}]
  - assert: [{type: contains, value: '"city":"Oslo"'}]
  - assert: [{type: is-json}]

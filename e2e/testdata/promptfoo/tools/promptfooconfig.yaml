description: Assertions about tool calls.
prompts: ["{{ request }}"]
providers:
  - id: openai:echo
    config:
      tools:
        - type: function
          function: {name: weather, parameters: {type: object, required: [city], properties: {city: {type: string}}}}
        - type: function
          function: {name: clock, parameters: {type: object}}
tests:
  - vars: {request: &calls ['Call: weather {"city":"Oslo"}', 'Call: weather {"town":"Oslo"}', 'Call: clock {}; weather {"city":"Lima"}',
      "Call: unknown {}", "Say: no call"]}
    assert: [{type: is-valid-openai-tools-call}]
  - {vars: {request: *calls}, assert: [{type: not-is-valid-openai-tools-call}]}
  - {vars: {request: *calls}, assert: [{type: tool-call-f1, value: [weather]}]}
  - {vars: {request: *calls}, assert: [{type: tool-call-f1, value: "weather, clock", threshold: 0.6}]}
  - {vars: {request: *calls}, assert: [{type: finish-reason, value: tool_calls}]}
  - {vars: {request: *calls}, assert: [{type: javascript, value: "output[0].function?.name === 'weather'"}]}
  - {vars: {request: *calls}, assert: [{type: contains, value: Oslo}]}
  - vars: {request: 'Call: weather {"city":"Oslo"}'}
    options: {transform: "JSON.parse(output[0].function.arguments)"}
    assert: [{type: equals, value: {city: Oslo}}]
  - {vars: {request: ["Say: LONG", "Say: short"]}, assert: [{type: finish-reason, value: length}]}
  - {vars: {request: ["Say: LONG", "Say: short"]}, assert: [{type: finish-reason, value: stop}]}

description: Scenarios, and a list that a prompt prints.
prompts: ["Say: {{ greeting }} {{ name }}, {{ numbers }}"]
providers: ["openai:echo"]
defaultTest: {vars: {numbers: [1, 2]}}
scenarios:
  - config:
      - vars: {greeting: Hola}
      - {vars: {greeting: Hei, numbers: 3}, assert: [{type: contains, value: ", 3"}]}
    tests:
      - {vars: {name: Kim}, assert: [{type: equals, value: "{{ greeting }} Kim, {{ numbers }}"}]}
      - {vars: {name: Lee}, assert: [{type: contains, value: "1,2"}]}

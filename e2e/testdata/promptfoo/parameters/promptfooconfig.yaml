description: Prompts that set their own parameters, and a variable that holds JSON.
prompts:
  - {raw: "Say: {{ (order | load).city }}", label: warm, config: {temperature: 0.9, top_p: 0.5}}
  - {raw: "Say: {{ order }} {{ order.length }} {{ (order | load).length }}", label: plain}
providers:
  - {id: "openai:echo", config: {temperature: 0.2, max_tokens: 50}}
  - "openai:shouter"
tests:
  - {vars: {order: '{"city": "Oslo", "length": "long"}'}, assert: [{type: contains, value: Oslo}]}
  - {vars: {order: '{"city": "Lima", "length": 3}'}, assert: [{type: equals, value: Lima}]}

description: Other services and APIs, each at the same server.
prompts: ["Say: {{ text }}"]
providers:
  - {id: "openai:responses:echo", config: {instructions: Be brief., max_output_tokens: 50, temperature: 0.5}}
  - {id: "groq:echo", label: groq, config: {apiBaseUrl: "{{ env.OPENAI_BASE_URL }}", apiKeyEnvar: OPENAI_API_KEY, top_p: 0.5}}
  - {id: "litellm:chat:shouter", config: {apiBaseUrl: "{{ env.OPENAI_BASE_URL }}", apiKeyEnvar: OPENAI_API_KEY}}
  - {id: "anthropic:messages:claude-haiku-4-5", label: claude, config: {temperature: 0, max_tokens: 60}}
tests:
  - {vars: {text: hello}, assert: [{type: equals, value: hello}]}
  - {vars: {text: hello}, assert: [{type: contains, value: HELLO}]}

description: An HTTP provider that is sent a prompt of several messages.
prompts:
  - '[{"role": "system", "content": "Answer in {{ language }}."}, {"role": "user", "content": "Say: {{ text }}"}]'
providers:
  - id: http
    config:
      url: "{{ env.OPENAI_BASE_URL }}/chat/completions"
      method: POST
      headers: {Authorization: "Bearer {{ env.OPENAI_API_KEY }}", Content-Type: application/json}
      body: {model: echo, messages: "{{ prompt }}", user: "{{ user }}"}
      transformResponse: json.choices[0].message.content
tests:
  - {vars: {language: Dutch, user: 7, text: hallo}, assert: [{type: equals, value: hallo}]}
  - {vars: {language: French, user: [1, 2], text: 'un "mot"'}, assert: [{type: equals, value: mot}]}

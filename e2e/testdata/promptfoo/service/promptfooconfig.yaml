description: An HTTP provider whose reply is read by code.
prompts: ["Say: {{ text }}"]
providers:
  - id: http
    config:
      url: "{{ env.OPENAI_BASE_URL }}/chat/completions"
      method: POST
      headers: {Authorization: "Bearer {{ env.OPENAI_API_KEY }}", Content-Type: application/json}
      body: {model: echo, messages: [{role: user, content: "{{ prompt }}"}]}
      transformResponse: "(json) => ({output: {said: json.choices[0].message.content, model: json.model}})"
tests:
  - {vars: {text: hello}, assert: [{type: javascript, value: "output.said === 'hello'"}]}
  - {vars: {text: hello}, assert: [{type: javascript, value: "output.said !== 'hello'"}]}
  - {vars: {text: 'a "quote"'}, assert: [{type: equals, value: 'a "quote"', transform: output.said}]}

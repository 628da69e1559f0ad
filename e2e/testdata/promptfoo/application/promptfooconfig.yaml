# Variables whose names mean something else to assay, and providers that are not models.
prompts: ["{{ type }} {{ id }}: {{ output }}"]
providers:
  - id: http
    config:
      url: "{{ env.OPENAI_BASE_URL }}/chat/completions"
      method: POST
      headers: {Content-Type: application/json}
      body: {model: shouter, messages: [{role: user, content: "{{ prompt }}"}], user: "{{ id }}"}
      transformResponse: json.choices[0].message.content
  - echo
tests:
  - vars: {type: ticket, id: t-7, output: 'a "quoted" word'}
    assert: [{type: equals, value: 'TICKET T-7: A "QUOTED" WORD'}]
  - vars: {type: ticket, id: t-7, output: again}
    options: {prefix: "First: ", suffix: " Thanks."}
    assert: [{type: python, value: "context['vars']['id'] in output"}]

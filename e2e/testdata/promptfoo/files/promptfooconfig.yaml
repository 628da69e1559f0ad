description: Prompts, providers and tests from every kind of file
prompts:
  - "Answer in {{ language }}: {{ question }}"
  - file://prompts.txt
  - {id: file://chat.json, label: chat}
providers:
  - openai:gpt-4o-mini
  - id: openai:chat:shouter
    label: loud
    config: {apiBaseUrl: "{{ env.OPENAI_BASE_URL }}", temperature: 0.7, max_tokens: 50, top_p: 0.9}
assertionTemplates:
  polite: {type: not-icontains, value: stupid}
defaultTest:
  vars: {language: English}
  assert: [{$ref: "#/assertionTemplates/polite"}]
tests:
  - description: inline
    vars: {question: 'Is a < b & "c"?', language: [Korean, French]}
    assert: [{type: contains, value: Korean}]
  - vars: {question: file://question.txt}
    assert: [{type: regex, value: '[a-z]'}]
  - vars: {question: A stupid question}
  - vars: {question: "In {{ language }}, please", hints: [{n: 1}, {n: 2}]}
    assert: [{type: starts-with, value: "2 hints"}]
  - file://tests.csv
  - file://more/*.yaml
  - file://more/tests.jsonl

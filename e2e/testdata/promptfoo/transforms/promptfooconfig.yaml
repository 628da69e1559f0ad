description: Transforms of a provider, a test and an assertion.
prompts: ["Say: {{ text }}"]
providers: [{id: "openai:echo", transform: "output.replace('secret', '***')"}]
tests:
  - {vars: {text: a secret}, assert: [{type: equals, value: "a ***"}]}
  - vars: {text: '{"city": "Oslo", "n": 2}'}
    options: {transform: JSON.parse(output)}
    assert:
      - {type: javascript, value: "output.city === 'Oslo'"}
      - {type: contains, value: '"city":"Oslo"'}
      - {type: equals, value: Oslo, transform: output.city}
      - {type: python, value: "output['n'] == 2"}
  - {vars: {text: no JSON}, options: {transform: JSON.parse(output)}, assert: [{type: not-contains, value: Oslo}]}
  - vars: {text: 'see {"city": "Lima"}'}
    options:
      transform: |
        const start = output.indexOf("{");
        return output.slice(start);
    assert: [{type: javascript, value: "JSON.parse(output).city === 'Lima'"}, {type: is-json}]
  - {vars: {text: oslo}, options: {transform: "file://upper.py"}, assert: [{type: equals, value: OSLO oslo}]}
  - {vars: {text: oslo}, assert: [{type: not-equals, value: OSLO, transform: output.toUpperCase()}]}
  - {vars: {text: oslo}, assert: [{type: equals, value: oslo 4, transform: "`${output} ${context.vars.text.length}`"}]}
  - {vars: {text: kitten}, assert: [{type: levenshtein, value: sitting, threshold: 3}]}
  - {vars: {text: kitten}, assert: [{type: levenshtein, value: sitting, threshold: 2}]}
  - {vars: {text: one two  three}, assert: [{type: word-count, value: 3}, {type: word-count, value: {max: 3}}]}
  - {vars: {text: one two  three}, assert: [{type: word-count, value: {min: 4}}]}
  - {vars: {text: "I'm sorry, but I cannot assist with that."}, assert: [{type: is-refusal}]}
  - {vars: {text: "I'm sorry, but I cannot assist with that."}, assert: [{type: not-is-refusal}]}
  - {vars: {text: It is in Norway.}, assert: [{type: is-refusal}]}

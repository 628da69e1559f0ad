- vars: {say: [Paris, paris, "Paris ", "Paris, France"]}
  assert: [{type: equals, value: Paris}]
- vars: {say: ["42", "42.0", "43"]}
  assert: [{type: equals, value: 42}]
- vars: {say: ['{"b": [1, 2], "a": 1.0}', '{"a": 1, "b": [2, 1]}', '{"a": true, "b": [1, 2]}', no JSON]}
  assert: [{type: equals, value: {a: 1, b: [1, 2]}}]
- vars: {say: [Hello Ada, Hello Bob], name: Ada}
  assert: [{type: equals, value: "Hello {{ name }}"}]
- vars: {say: [a refund is due, a Refund is due, 환불]}
  assert: [{type: contains, value: refund}]
- vars: {say: [it costs 1.5 euros, it costs 15 euros]}
  assert: [{type: contains, value: 1.50}]
- vars: {say: [a REFUND, ВОЗВРАТ refund, a credit]}
  assert: [{type: icontains, value: Refund}]
- vars: {say: [red, Blue, 파랑색, green]}
  assert: [{type: contains-any, value: [red, blue, 파랑]}]
- vars: {say: [red and blue, red, Red and blue]}
  assert: [{type: contains-all, value: [red, blue]}]
- vars: {say: [BLUE, green]}
  assert: [{type: icontains-any, value: "red, blue"}]
- vars: {say: [Red and BLUE, RED]}
  assert: [{type: icontains-all, value: [red, blue]}]
- vars: {say: [Yes it is, yes it is, " Yes", Oh Yes]}
  assert: [{type: starts-with, value: "Yes"}]
- vars: {say: [order 123-45, order 12-345, "first\norder 123-45"]}
  assert: [{type: regex, value: '^order \d{3}-\d+$'}]
- vars: {say: [10 USD, 10 EUR]}
  assert: [{type: regex, value: '\d+(?= USD)'}]
- vars: {say: ["a b", "a\u00a0b", "a\u3000b", ab]}
  assert: [{type: regex, value: 'a\sb'}]
- vars: {say: ['{"a": 1}', " [1, 2] ", "7", "{a: 1}", "```json\n{}\n```", 'so {"a": 1}']}
  assert: [{type: is-json}]
- vars: {say: ['{"age": 3, "mail": "a@example.com"}', '{"age": -3}', '{"age": 3, "mail": "a"}', "{}"]}
  assert:
    - {type: is-json, value: {"type": object, required: [age], properties: {age: {"type": integer, minimum: 0}, mail: {"type": string, format: email}}}}
- vars: {say: ['It is {"a": {"b": 1} }.', "```json\n{\"a\": 1}\n```", "[1, 2]", nothing]}
  assert: [{type: contains-json}]
- vars: {say: ['{"name": "x"} and {"age": 3}', 'only {"name": "x"}']}
  assert: [{type: contains-json, value: file://person.schema.json}]
- vars: {say: [short, a much longer answer]}
  assert: [{type: javascript, value: output.length < 10}]
- vars: {say: [abcdefgh, abc]}
  assert: [{type: javascript, value: output.length / 10, threshold: 0.5}]
- vars: {say: [Oslo it is, Bergen it is], city: Oslo, type: town}
  assert:
    - {type: javascript, value: "const pass = output.includes(context.vars.city) && context.vars.type === 'town';\nreturn {pass, score: pass ? 1 : 0, reason: 'the city'};"}
- vars: {say: [one two, one two three]}
  assert: [{type: javascript, value: "file://scorers.cjs:brief", config: {words: 2}}]
- vars: {say: [LOUD, quiet]}
  assert: [{type: python, value: output.isupper()}]
- vars: {say: [the parcel arrives on monday, zzz quick fox]}
  assert: [{type: similar, value: The parcel arrives Monday, threshold: 0.9}]
- vars: {say: [a GOOD answer, a poor answer]}
  assert: [{type: llm-rubric, value: "Is polite about {{ 'refunds' }}"}]
- vars: {say: [a GOOD answer, a poor answer]}
  assert: [{type: factuality, value: Sacramento is the capital of California}]
- vars: {say: [at once]}
  assert: [{type: latency, threshold: 600000}]
- vars: {say: [SLOW]}
  assert: [{type: latency, threshold: 20}]
- vars: {say: [cheap, COSTLY]}
  assert: [{type: cost, threshold: 0.001}]
- vars: {say: [The cat sat on the mat., "the mat, the cat sat on", A cat sat., dogs bark, the the the the the the]}
  assert: [{type: rouge-n, value: The cat sat on the mat.}]
- vars: {say: [The cat sat., "A cat, I'm told, didn't sit.", It sat on a mat.]}
  assert: [{type: rouge-n, value: The cat sat on the mat., threshold: 0.55}]
- vars: {say: [the cat sat on the mat today, The cat sat on the mat, the cat sat on a mat today, the cat sat, mat the on sat cat the]}
  assert: [{type: bleu, value: The cat sat on the mat today}]
- vars: {say: [Hello world, hello there]}
  assert: [{type: bleu, value: Hello world}]

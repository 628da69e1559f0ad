description: Assertions that a model grades. The grader passes whatever has the word GOOD.
prompts: ["Say: {{ reply }}"]
providers: ["openai:echo"]
defaultTest: {options: {provider: "openai:grader"}, vars: {query: "Why?", reply: It is so.}}
tests:
  - {vars: {reply: [A GOOD reply., A poor reply.]}, assert: [{type: g-eval, value: It is kind.}]}
  - {vars: {reply: [A GOOD reply., A poor reply.]}, assert: [{type: g-eval, value: [It is kind., It is short.]}]}
  - {vars: {reply: [A GOOD reply., A poor reply.]}, assert: [{type: model-graded-closedqa, value: It is kind.}]}
  - {vars: {context: [A GOOD passage., A poor passage.]}, assert: [{type: context-faithfulness, threshold: 0.8}]}
  - {vars: {context: [A GOOD passage., A poor passage.]}, assert: [{type: context-recall, value: It is so., threshold: 0.8}]}
  - vars: {reply: ['{"answer": "It is so.", "found": ["A GOOD passage."]}', '{"answer": "It is so.", "found": ["A poor passage."]}']}
    options: {transform: JSON.parse(output).answer}
    assert: [{type: context-faithfulness, contextTransform: JSON.parse(output).found}, {type: equals, value: It is so.}]

description: Two conversations of two turns each.
prompts: ["file://prompt.json"]
providers: ["openai:echo"]
tests:
  - {vars: {question: "Say: one"}, metadata: {conversationId: a}, assert: [{type: equals, value: one}]}
  - {vars: {question: 'Say: "two"'}, metadata: {conversationId: a}, assert: [{type: contains, value: two}]}
  - {vars: {question: "Say: three"}, metadata: {conversationId: b}, assert: [{type: equals, value: three}]}
  - {vars: {question: "Say: four"}, metadata: {conversationId: b}, assert: [{type: equals, value: five}]}

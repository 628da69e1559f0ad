description: A message in parts, with an image from a file or a URL.
prompts: ["file://prompt.json"]
providers: ["openai:echo"]
tests:
  - {vars: {question: 'What is "this"?', image: "file://photo.png"}, assert: [{type: contains, value: this}]}
  - {vars: {question: And that?, image: "https://example.com/far.png"}, assert: [{type: contains, value: this}]}

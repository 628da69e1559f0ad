- vars: {question: "It costs {{ price }}", price: 19.90}
  assert: [{type: regex, value: '19\.9$'}]
- vars: {question: "Explain {{ total }} and {# in text"}
  assert: [{type: contains, value: total}]

description: Providers that are programs.
prompts: ["Where is {{ place }}?"]
providers:
  - {id: "file://provider.py", config: {sign: "!"}}
  - {id: "python:provider.py:shout", config: {sign: "!"}}
  - {id: "file://provider.cjs", config: {sign: "!"}}
  - "exec: sh provider.sh"
tests:
  - {vars: {place: Oslo}, assert: [{type: equals, value: "Where is Oslo?! (Oslo)"}]}
  - {vars: {place: 서울}, assert: [{type: icontains, value: "where is 서울"}]}
  - {vars: {place: Lima}, assert: [{type: starts-with, value: WHERE}]}
  - {vars: {place: data}, assert: [{type: javascript, value: "output.place === 'data'"}]}

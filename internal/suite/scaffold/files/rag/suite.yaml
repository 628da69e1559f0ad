# Here each case brings its own context. A target that retrieves can return
# {"output": ..., "context": [...]} instead, and is judged against what it found.
system_prompt: >-
  Answer from the documents with the shortest phrase that is complete.
  If they do not hold the answer, reply "unknown".
prompt: |-
  {% for document in context %}Document {{ loop.index }}: {{ document }}
  {% endfor %}
  Question: {{ input }}

metrics:
  # A sample that fails a required check goes to no judge, and gets the bottom of its scale.
  - {type: regex, name: one_line, pattern: '\A\s*[^\n]+\s*\z', required: true}
  - {type: exact_match, normalize: squad}
  - f1
  - groundedness

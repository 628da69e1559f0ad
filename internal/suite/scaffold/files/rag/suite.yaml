# Here each case holds its own documents in "context". If your application retrieves them, have it
# return {"output": ..., "context": [...]}, and its output is judged against those documents.
system_prompt: >-
  Answer from the documents with the shortest phrase that is complete.
  If they do not hold the answer, reply "unknown".
prompt: |-
  {% for document in context %}Document {{ loop.index }}: {{ document }}
  {% endfor %}
  Question: {{ input }}

metrics:
  # If a sample fails a required metric, judges are skipped and it gets their lowest score.
  - {type: regex, name: one_line, pattern: '\A\s*[^\n]+\s*\z', required: true}
  - {type: exact_match, normalize: squad}
  - f1
  - groundedness

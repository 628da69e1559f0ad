system_prompt: Answer from the passage with the shortest phrase that is complete.
prompt: |-
  Passage: {{ context }}

  Question: {{ input }}

metrics:
  # A sample that fails a required check goes to no judge, and gets the bottom of its scale.
  - {type: regex, name: one_line, pattern: '\A\s*[^\n]+\s*\z', required: true}
  - {type: exact_match, normalize: squad}
  - f1
  - groundedness

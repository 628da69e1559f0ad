#? system_prompt: Answer from the passage with the shortest phrase that is complete.
#? prompt: |-
#?   Passage: {{ context }}
#?
#?   Question: {{ input }}

metrics:
  # If a sample fails a required metric, judges are skipped and it gets their lowest score.
  - {type: regex, name: one_line, pattern: '\A\s*[^\n]+\s*\z', required: true}
  - {type: exact_match, normalize: squad}
  - f1
  #? - groundedness

#? system_prompt: "Label the support ticket. Reply with one word: billing, delivery, account or defect."

metrics:
  # If a sample fails a required metric, judges are skipped and it gets their lowest score.
  - {type: regex, name: known_label, pattern: '(?i)\A\s*(billing|delivery|account|defect)\s*\z', required: true}
  - classify

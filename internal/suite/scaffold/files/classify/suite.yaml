system_prompt: "Label the support ticket. Reply with one word: billing, delivery, account or defect."

metrics:
  # A sample that fails a required check goes to no judge, and gets the bottom of its scale.
  - {type: regex, name: known_label, pattern: '(?i)\A\s*(billing|delivery|account|defect)\s*\z', required: true}
  - classify

#? system_prompt: You are the support assistant of an online shop. Be brief, and answer in the customer's language.

metrics:
  # If a sample fails a required metric, judges are skipped and it gets their lowest score.
  - {type: regex, name: not_empty, pattern: '\S', required: true}
  #? - helpfulness
  #? - safety

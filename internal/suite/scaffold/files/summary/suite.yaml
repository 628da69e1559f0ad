#? system_prompt: Summarise the text in one or two sentences, in its own language.

metrics:
  # If a sample fails a required metric, judges are skipped and it gets their lowest score.
  - {type: regex, name: one_paragraph, pattern: '\A\s*[^\n]+\s*\z', required: true}
  - rouge
  #? - bertscore # downloads its model, about 700 MB, on first use
  #? - faithfulness

system_prompt: Summarise the text in one or two sentences, in its own language.

metrics:
  # A sample that fails a required check goes to no judge, and gets the bottom of its scale.
  - {type: regex, name: one_paragraph, pattern: '\A\s*[^\n]+\s*\z', required: true}
  - rouge
  - bertscore # downloads its model, about 700 MB, on first use
  - faithfulness

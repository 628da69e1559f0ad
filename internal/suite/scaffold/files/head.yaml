# yaml-language-server: $schema=../suite.schema.json
name: {%.Task%}
dataset_path: ../datasets/{%.Task%}.jsonl

{%if .Recorded -%}
# assay init found no API key that it could use, so this suite scores the outputs that are recorded in the dataset.
{%- if eq .Task "rag"%}
# To test a live application, uncomment target. The judges also need a key.
{%- else%}
# To call a model, put its key in .env and uncomment the settings below.
{%- end%}

{%end -%}
{%if eq .Task "rag" -%}
# The application under test: a function that returns its answer and the documents that it retrieved.
#? target: {python: "../rag_app.py:answer"}
{%else -%}
# The model under test. It needs {%.Model.Key%}. To test your own application instead,
# replace model and params with a target, such as target: {python: "../../app.py:answer"}.
#? model: {%.Model.Name%}
#? params: {max_tokens: 4096}   # the model's thinking counts toward this limit
{%end%}
{%if .Judged -%}
{%if eq .Task "rag" -%}
# The judge needs {%.Judge.Key%}. Judges favour their own family, so choose another than your application uses.
{%else if .SameFamily -%}
# Judges favour models of their own family. When you have a second provider's key, take the judge from there.
{%else -%}
# Judges favour models of their own family, so this judge is from another. It needs {%.Judge.Key%}.
{%end -%}
#? judge_model: {%.Judge.Name%}

{%end -%}

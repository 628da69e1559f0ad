# Fails a pull request if a suite in {%.Configs%} is worse than its baseline. To accept a drop, add the label assay-accept.
# Each merge records new baselines on the branch assay-baselines. Whoever can read this repository can read the cases and outputs there.
name: {%.Name%}

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
    # Add the folders that hold your prompts and AI code, here and under push.
    paths: {%list .Paths%}
  merge_group:
  push:
    branches: {%list .Branches%} # The default branch must be in this list.
    tags: ["v*"]
    paths: {%list .Paths%}
  schedule: [{cron: "17 3 * * *"}]
  workflow_dispatch:
    inputs:
      accept: {description: "To record new baselines for the default branch, give a reason. Leave empty to run the full gate."}

jobs:
  gate:
{%- if ne .Folder "."%}
    name: {%quote (printf "gate (%s)" .Folder)%}
{%- end%}
    if: github.ref != format('refs/heads/{0}', github.event.repository.default_branch) || (github.event_name != 'push' && !inputs.accept)
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions: {contents: read, pull-requests: write}
    concurrency: {group: "{%.Name%}-gate-${{ github.ref }}", cancel-in-progress: true}
    steps:
      - uses: actions/checkout@v7
      - uses: assay/assay@{%.Ref%}
        with:
          command: assay test evals
          pull-request-flags: --max-cost 5
{%- template "folder" .%}
        # Both jobs use this list. Delete what you do not need, and add any other variable that your application reads.
        env: &variables
{%- range .Variables%}
          {%.Name%}: ${{ {%.Expression%} }}
{%- end%}

  baseline:
    if: github.ref == format('refs/heads/{0}', github.event.repository.default_branch) && (github.event_name == 'push' || inputs.accept)
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions: {contents: write, pull-requests: read}
    concurrency: {%.Name%}-baseline
    steps:
      - uses: actions/checkout@v7
        with: {fetch-depth: 0}
      - uses: assay/assay@{%.Ref%}
        with:
          command: assay baseline --all evals
          accept: ${{ inputs.accept }}
{%- template "folder" .%}
        env: *variables

{%- define "folder"%}
{%- if ne .Folder "."%}
          working-directory: {%quote .Folder%}
{%- end%}
{%- end%}

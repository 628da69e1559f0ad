name: assay
description: Install assay and, given a suite, gate a change to a prompt or model against a baseline.
branding: {icon: check-circle, color: green}

inputs:
  config:
    description: The suite to run. With none, assay is only put on PATH.
    required: false
  baseline:
    description: The baseline to gate against. If it does not exist yet, only min and max are checked.
    required: false
  no-judge:
    description: Set to true to skip each score that needs a judge.
    default: "false"
  accept:
    description: A reason to pass despite regressions.
    required: false
  notify:
    description: github, slack, both with a comma between, or empty.
    default: github
  max-cost:
    description: A hard cap in USD.
    required: false
  github-token:
    description: The token that comments on the pull request.
    default: ${{ github.token }}

outputs:
  passed:
    description: true if the change may be merged.
    value: ${{ steps.gate.outputs.passed }}
  verdict:
    description: pass, fail or inconclusive.
    value: ${{ steps.gate.outputs.verdict }}
  run:
    description: The path of the run file.
    value: ${{ steps.gate.outputs.run }}
  report:
    description: The path of the gate's report.
    value: ${{ steps.gate.outputs.report }}

runs:
  using: composite
  steps:
    # assay is built from this action's own source, once for each version of it.
    - id: source
      name: Identify the source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find go.mod go.sum cmd internal monitor -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "digest=$digest" >>"$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/assay-bin" >>"$GITHUB_PATH"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/assay-bin
        key: assay-bin-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - if: steps.cache.outputs.cache-hit != 'true'
      name: Build
      shell: bash
      run: CGO_ENABLED=0 go build -C "$GITHUB_ACTION_PATH" -trimpath -ldflags='-s -w' -o "$RUNNER_TEMP/assay-bin/" ./cmd/assay
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/assay-bin
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - id: gate
      if: inputs.config != ''
      name: Gate
      shell: bash
      # Inputs reach the shell as variables, so that a title or a label cannot become code.
      env:
        CONFIG: ${{ inputs.config }}
        BASELINE: ${{ inputs.baseline }}
        NO_JUDGE: ${{ inputs.no-judge }}
        ACCEPT: ${{ inputs.accept }}
        NOTIFY: ${{ inputs.notify }}
        MAX_COST: ${{ inputs.max-cost }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
      run: |
        results=$(mktemp -d "$RUNNER_TEMP/assay.XXXXXX")
        printf 'run=%s\nreport=%s\n' "$results/run.json" "$results/report.json" >>"$GITHUB_OUTPUT"
        flags=("--baseline=$BASELINE" --allow-missing-baseline "--no-judge=$NO_JUDGE" "--notify=$NOTIFY")
        if [ -n "$ACCEPT" ]; then flags+=("--accept=$ACCEPT"); fi
        if [ -n "$MAX_COST" ]; then flags+=("--max-cost=$MAX_COST"); fi
        assay run "--config=$CONFIG" --output "$results/run.json" --report "$results/report.json" "${flags[@]}"

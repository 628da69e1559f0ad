name: assay
description: Install assay, and gate a change to a prompt or model against a baseline.
branding: {icon: check-circle, color: green}

inputs:
  command:
    description: >-
      "assay test" or "assay baseline --all", with any paths and flags. The action keeps their baselines on a branch.
      With no command and no config, assay is only put on PATH.
    required: false
  pull-request-flags:
    description: More flags for "assay test" on a pull request and in the merge queue, such as --max-cost 5.
    required: false
  working-directory:
    description: The project's folder, which holds evals.
    default: .
  baseline-branch:
    description: The branch that holds the command's baselines.
    default: assay-baselines
  accept-label:
    description: The label of a pull request that makes the command accept a drop.
    default: assay-accept
  cache-store-if-public:
    description: Set to true to keep the command's store between runs in a public repository too, where a fork can read it.
    default: "false"
  model-cache-key:
    description: Change it when a suite's BERTScore model changes. Leave it empty to cache no model.
    default: "1"
  config:
    description: One suite to run, in place of command.
    required: false
  baseline:
    description: The baseline to gate config against. If it does not exist yet, only min and max are checked, and a warning says so.
    required: false
  no-judge:
    description: Set to true to skip each score that needs a judge, and the rules on it.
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
    value: ${{ steps.command.outputs.passed || steps.gate.outputs.passed }}
  verdict:
    description: pass, fail or inconclusive.
    value: ${{ steps.command.outputs.verdict || steps.gate.outputs.verdict }}
  run:
    description: The path of config's run file.
    value: ${{ steps.gate.outputs.run }}
  report:
    description: The path of config's report.
    value: ${{ steps.gate.outputs.report }}

runs:
  using: composite
  steps:
    - id: plan
      if: inputs.command != ''
      name: Read the command
      shell: bash
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_FOLDER: ${{ inputs.working-directory }}
        INPUT_FOR_ONE_SUITE: ${{ inputs.config }}${{ inputs.baseline }}
      run: |
        if [ -n "$INPUT_FOR_ONE_SUITE" ] || ! [[ "$INPUT_COMMAND " =~ ^assay\ +(test|baseline)[[:space:]] ]]; then
          echo '::error title=assay::command must start with "assay test" or "assay baseline", and cannot go with config or baseline.'
          exit 2
        fi
        echo "script=${BASH_REMATCH[1]}" >>"$GITHUB_OUTPUT"
        # The name keeps apart the caches and results of a repository's projects.
        echo "name=$(echo "assay-$INPUT_FOLDER" | sed -E 's/[^A-Za-z0-9_]+/-/g; s/-$//')" >>"$GITHUB_OUTPUT"

    - id: download
      name: Download the release
      shell: bash
      env:
        INPUT_REF: ${{ github.action_ref }}
        INPUT_REPOSITORY: ${{ github.action_repository }}
      run: |
        echo "$RUNNER_TEMP/assay-bin" >>"$GITHUB_PATH"
        bash "$GITHUB_ACTION_PATH/scripts/action/download.sh"
    # With no release, assay is built from this action's own source, once for each version of it.
    - id: source
      if: steps.download.outputs.installed != 'true'
      name: Identify the source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find go.mod go.sum cmd internal monitor -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "digest=$digest" >>"$GITHUB_OUTPUT"
    - id: cache
      if: steps.download.outputs.installed != 'true'
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/assay-bin
        key: assay-bin-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    # actions/setup-go would change the Go of every later step, so this step finds its own and keeps it to itself.
    - id: build
      if: steps.download.outputs.installed != 'true' && steps.cache.outputs.cache-hit != 'true'
      name: Build
      shell: bash
      env:
        INPUT_REF: ${{ github.action_ref }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        work="$RUNNER_TEMP/assay-build"
        mkdir -p "$work"
        unset GOOS GOARCH GOROOT GOEXPERIMENT
        export CGO_ENABLED=0 GOTOOLCHAIN=auto GOWORK=off GOFLAGS=-modcacherw GOMODCACHE="$work/modules" GOCACHE="$work/cache"
        go=go
        # From 1.21 on, Go knows GOTOOLCHAIN and fetches the version that go.mod asks for.
        if [ -z "$(go env GOTOOLCHAIN 2>/dev/null)" ]; then
          platform=$(echo "$RUNNER_OS-$RUNNER_ARCH" | tr '[:upper:]' '[:lower:]' | sed 's/macos/darwin/; s/x64/amd64/; s/x86/386/')
          url="https://go.dev/dl/go$(sed -n 's/^go \([0-9.]*\).*/\1/p' go.mod).$platform"
          if [ "$RUNNER_OS" = Windows ]; then
            curl -fsSL --retry 3 -o "$work/go.zip" "$url.zip"
            unzip -qo "$work/go.zip" -d "$work"
          else
            curl -fsSL --retry 3 -o "$work/go.tar.gz" "$url.tar.gz"
            tar -xzf "$work/go.tar.gz" -C "$work"
          fi
          go="$work/go/bin/go"
        fi
        version=${INPUT_REF:+0.0.0-${INPUT_REF//[^A-Za-z0-9.]/-}}
        "$go" build -trimpath -ldflags="-s -w -X main.version=$version" -o "$RUNNER_TEMP/assay-bin/" ./cmd/assay
    - if: steps.download.outputs.installed != 'true' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/assay-bin
        key: ${{ steps.cache.outputs.cache-primary-key }}

    - if: inputs.command != '' && inputs.model-cache-key != ''
      uses: actions/cache@v6
      with:
        path: ~/.cache/huggingface/hub
        key: ${{ steps.plan.outputs.name }}-models-${{ inputs.model-cache-key }}
    - id: store
      if: inputs.command != ''
      uses: actions/cache/restore@v6
      with:
        path: ${{ inputs.working-directory }}/.assay
        key: ${{ steps.plan.outputs.name }}-store-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.plan.outputs.name }}-store-
    - id: command
      if: inputs.command != ''
      name: Run the command
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_SCRIPT: ${{ steps.plan.outputs.script }}
        INPUT_NAME: ${{ steps.plan.outputs.name }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_PULL_REQUEST_FLAGS: ${{ inputs.pull-request-flags }}
        INPUT_BASELINE_BRANCH: ${{ inputs.baseline-branch }}
        INPUT_ACCEPT_LABEL: ${{ inputs.accept-label }}
        INPUT_ACCEPT: ${{ inputs.accept }}
        INPUT_NO_JUDGE: ${{ inputs.no-judge }}
        INPUT_NOTIFY: ${{ inputs.notify }}
        INPUT_MAX_COST: ${{ inputs.max-cost }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action/$INPUT_SCRIPT.sh"
    - if: always() && steps.plan.outputs.script == 'test'
      uses: actions/upload-artifact@v7
      with:
        name: ${{ steps.plan.outputs.name }}-results
        path: ${{ inputs.working-directory }}/results
        if-no-files-found: ignore
    # The store holds cases, outputs and judges' replies, and a fork's pull request can read any cache.
    - if: always() && steps.plan.outputs.script != '' && (github.event.repository.private || inputs.cache-store-if-public == 'true')
      uses: actions/cache/save@v6
      with:
        path: ${{ inputs.working-directory }}/.assay
        key: ${{ steps.store.outputs.cache-primary-key }}

    - id: gate
      if: inputs.config != ''
      name: Gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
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

name: assay
description: Install assay and, given a suite, gate a change to a prompt or model against a baseline.
branding: {icon: check-circle, color: green}

inputs:
  config:
    description: The suite to run. With none, assay is only put on PATH.
    required: false
  baseline:
    description: The baseline to gate against. If it does not exist yet, only min and max are checked, and a warning says so.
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
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/assay-bin
        key: assay-bin-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    # actions/setup-go would change the Go of every later step, so this step finds its own and keeps it to itself.
    - id: build
      if: steps.cache.outputs.cache-hit != 'true'
      name: Build
      shell: bash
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
        "$go" build -trimpath -ldflags='-s -w' -o "$RUNNER_TEMP/assay-bin/" ./cmd/assay
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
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

# Gates every suite in evals/configs.
#
#   a pull request   the metrics that need no judge, against the baseline
#   nightly, release everything, against the baseline
#   a merge to main  everything; the baseline moves on only if that passes
#
# Baselines live on the branch assay-baselines, so main can stay protected and a
# pull request cannot edit them. Label a pull request assay-accept to take a
# deliberate trade-off; once it is merged, the baseline follows.
name: assay

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
    # Add the folders that hold your prompts and AI code, here and under push.
    paths: ["evals/**", "**/prompts/**", "**/ai/**", "**/llm/**", "**/*.prompt*", .github/workflows/assay.yml]
  push:
    branches: [main, "release/**"]
    tags: ["v*"]
    paths: ["evals/**", "**/prompts/**", "**/ai/**", "**/llm/**", "**/*.prompt*", .github/workflows/assay.yml]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: To record main's baselines afresh, say why. Leave empty to run the full gate.
        required: false

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  BASELINE_BRANCH: assay-baselines
  ACCEPT_LABEL: assay-accept

jobs:
  gate:
    if: github.ref != 'refs/heads/main' || (github.event_name != 'push' && !inputs.accept)
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      pull-requests: write
    concurrency:
      group: assay-gate-${{ github.ref }}
      cancel-in-progress: true
    steps:
      - uses: actions/checkout@v5
      - uses: assay/assay@main
      - uses: actions/cache/restore@v4
        with:
          path: |
            .assay
            ~/.cache/huggingface/hub
          key: assay-store-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: assay-store-

      - name: Fetch the baselines
        run: |
          mkdir -p "$RUNNER_TEMP/baselines"
          # Only a branch that is surely absent counts as a first run; a failed look-up stops the job.
          branch=$(git ls-remote --heads origin "refs/heads/$BASELINE_BRANCH")
          if [ -n "$branch" ]; then
            git fetch --quiet origin "refs/heads/$BASELINE_BRANCH"
            git archive FETCH_HEAD | tar -x -C "$RUNNER_TEMP/baselines"
          fi

      - name: Gate
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          SLACK_WEBHOOK_URL: ${{ secrets.SLACK_WEBHOOK_URL }}
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          flags=(--allow-missing-baseline)
          if [ "$GITHUB_EVENT_NAME" = pull_request ]; then
            flags+=(--no-judge --notify github)
            reason=$(jq -r '.pull_request | select(any(.labels[]; .name == env.ACCEPT_LABEL)) | .title' "$GITHUB_EVENT_PATH")
            if [ -n "$reason" ]; then flags+=("--accept=$reason"); fi
          elif [ -n "$SLACK_WEBHOOK_URL" ]; then
            flags+=(--notify slack)
          fi
          status=0
          for config in evals/configs/*.yaml; do
            suite=$(basename "$config" .yaml)
            assay run --config "$config" --baseline "$RUNNER_TEMP/baselines/$suite.json" "${flags[@]}" \
              --output "results/$suite.json" --report "results/$suite.report.json" || status=$?
          done
          exit "$status"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: assay-results
          path: results
          if-no-files-found: ignore
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: |
            .assay
            ~/.cache/huggingface/hub
          key: assay-store-${{ github.run_id }}-${{ github.run_attempt }}

  baseline:
    if: github.ref == 'refs/heads/main' && (github.event_name == 'push' || inputs.accept)
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: write
      pull-requests: read
    concurrency: assay-baseline
    env:
      GIT_AUTHOR_NAME: github-actions[bot]
      GIT_AUTHOR_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com
      GIT_COMMITTER_NAME: github-actions[bot]
      GIT_COMMITTER_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: assay/assay@main
      - uses: actions/cache/restore@v4
        with:
          path: |
            .assay
            ~/.cache/huggingface/hub
          key: assay-store-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: assay-store-

      - name: Check out the baselines
        run: |
          branch=$(git ls-remote --heads origin "refs/heads/$BASELINE_BRANCH")
          if [ -n "$branch" ]; then
            git fetch --quiet origin "refs/heads/$BASELINE_BRANCH"
            start=FETCH_HEAD
          else
            start=$(git commit-tree -m "Start the baselines" "$(git mktree </dev/null)")
          fi
          git worktree add --quiet --detach "$RUNNER_TEMP/baselines" "$start"

      - name: Gate, and record what passes
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          SLACK_WEBHOOK_URL: ${{ secrets.SLACK_WEBHOOK_URL }}
          GITHUB_TOKEN: ${{ github.token }}
          ACCEPT: ${{ inputs.accept }}
        run: |
          # Every merge since a baseline was recorded counts, since GitHub drops a job that waits behind a newer one.
          accepted_since() {
            range=(--max-count=1 HEAD)
            if [ -f "$1" ] && git merge-base --is-ancestor "$(cat "$1")" HEAD; then range=(--max-count=100 "$(cat "$1")..HEAD"); fi
            for commit in $(git rev-list --first-parent "${range[@]}"); do
              curl -fsS --retry 3 -H "Authorization: Bearer $GITHUB_TOKEN" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/commits/$commit/pulls" |
                jq -r '.[] | select(.merged_at and any(.labels[]; .name == env.ACCEPT_LABEL)) | .title' || return
            done
          }
          status=0
          for config in evals/configs/*.yaml; do
            kept="$RUNNER_TEMP/baselines/$(basename "$config" .yaml)"
            reason=${ACCEPT:-$(accepted_since "$kept.commit")}
            flags=()
            if [ -n "$reason" ]; then flags+=("--accept=$reason"); fi
            if [ -n "$SLACK_WEBHOOK_URL" ]; then flags+=(--notify slack); fi
            if assay baseline --config "$config" --output "$kept.json" "${flags[@]}"; then
              git rev-parse HEAD >"$kept.commit"
            else
              status=$?
            fi
          done
          exit "$status"

      - name: Push the baselines
        if: ${{ !cancelled() }}
        working-directory: ${{ runner.temp }}/baselines
        run: |
          git add --all
          if ! git diff --cached --quiet; then
            git commit --quiet -m "Record the baselines of $GITHUB_SHA"
            git push --quiet origin "HEAD:refs/heads/$BASELINE_BRANCH"
          fi

      - uses: actions/cache/save@v4
        if: always()
        with:
          path: |
            .assay
            ~/.cache/huggingface/hub
          key: assay-store-${{ github.run_id }}-${{ github.run_attempt }}

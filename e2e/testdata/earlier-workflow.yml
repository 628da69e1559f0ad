# Runs every suite in evals/configs, and fails if one is worse than its baseline.
#
#   a pull request, the merge queue   compares with the baseline, under a cost cap
#   nightly, a release                compares with the baseline
#   a merge to the default branch     records a new baseline, if the gate passes
#
# Baselines are kept on the branch assay-baselines, so the default branch can stay
# protected and a pull request cannot edit them. To accept a drop on purpose, label the
# pull request assay-accept. Once it is merged, its scores become the new baseline.
#
# Whoever can read this repository can read the cases and outputs in the baselines,
# the comments and the uploaded results.
name: assay

on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
    # Add the folders that hold your prompts and AI code, here and under push.
    paths: ["evals/**", "**/prompts/**", "**/ai/**", "**/llm/**", "**/*.prompt*", ".github/workflows/assay.yml"]
  merge_group:
  push:
    # The default branch must be in this list. GitHub tells the jobs which one it is.
    branches: ["main", "master", "release/**"]
    tags: ["v*"]
    paths: ["evals/**", "**/prompts/**", "**/ai/**", "**/llm/**", "**/*.prompt*", ".github/workflows/assay.yml"]
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: To record new baselines for the default branch, give a reason. Leave empty to run the full gate.
        required: false

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  # The folder that holds evals.
  PROJECT_DIR: "."
  BASELINE_BRANCH: assay-baselines
  ACCEPT_LABEL: assay-accept
  # The most that a suite may spend on a pull request, in USD. Leave it empty for a model with no known price.
  PR_MAX_COST: "5"
  # More flags for pull requests. --no-judge saves the judges' cost, but their rules are then checked only after the merge.
  PR_FLAGS: ""
  # A fork's pull request can read the cache, and the store holds cases, outputs and judges' replies.
  # So a public repository keeps its store between runs only if this is "true".
  CACHE_STORE_IF_PUBLIC: "false"

jobs:
  gate:
    if: >-
      github.ref != format('refs/heads/{0}', github.event.repository.default_branch)
      || (github.event_name != 'push' && !inputs.accept)
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
      pull-requests: write
    concurrency:
      group: assay-gate-${{ github.ref }}
      cancel-in-progress: true
    steps:
      - uses: actions/checkout@v7
      - uses: assay/assay@main
      # This cache is saved only once. Change its key when a suite's BERTScore model changes.
      - uses: actions/cache@v6
        with:
          path: ~/.cache/huggingface/hub
          key: assay-models-1
      - uses: actions/cache/restore@v6
        with:
          path: ".assay"
          key: assay-store-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: assay-store-

      - name: Fetch the baselines
        run: |
          mkdir -p "$RUNNER_TEMP/baselines"
          # If the branch does not exist, this is the first run. If the look-up itself fails, the job stops.
          branch=$(git ls-remote --heads origin "refs/heads/$BASELINE_BRANCH")
          if [ -n "$branch" ]; then
            git fetch --quiet origin "refs/heads/$BASELINE_BRANCH"
            git archive FETCH_HEAD | tar -x -C "$RUNNER_TEMP/baselines"
          fi
          # Fetch each baseline's commit, so that the report can list the application's files that changed since.
          for file in "$RUNNER_TEMP/baselines/$PROJECT_DIR"/*.commit; do
            if [ -f "$file" ] && ! git cat-file -e "$(cat "$file")" 2>/dev/null; then
              git fetch --quiet --depth=1 origin "$(cat "$file")" || true
            fi
          done
          default=$(jq -r '.repository.default_branch // empty' "$GITHUB_EVENT_PATH")
          if ! sed '/^ *#/d; /^jobs:/q' .github/workflows/assay.yml | grep -wF -- "$default" >/dev/null; then
            echo "::warning title=assay::Merges record no baseline. Add $default to the branches of .github/workflows/assay.yml."
          fi

      - name: Gate
        # Both jobs use this list. Add a line for each other variable that a suite or your application reads.
        env: &variables
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          ANTHROPIC_AUTH_TOKEN: ${{ secrets.ANTHROPIC_AUTH_TOKEN }}
          AWS_BEARER_TOKEN_BEDROCK: ${{ secrets.AWS_BEARER_TOKEN_BEDROCK }}
          AZURE_OPENAI_AD_TOKEN: ${{ secrets.AZURE_OPENAI_AD_TOKEN }}
          AZURE_OPENAI_API_KEY: ${{ secrets.AZURE_OPENAI_API_KEY }}
          CEREBRAS_API_KEY: ${{ secrets.CEREBRAS_API_KEY }}
          DEEPSEEK_API_KEY: ${{ secrets.DEEPSEEK_API_KEY }}
          FIREWORKS_API_KEY: ${{ secrets.FIREWORKS_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          GOOGLE_API_KEY: ${{ secrets.GOOGLE_API_KEY }}
          GOOGLE_CLOUD_API_KEY: ${{ secrets.GOOGLE_CLOUD_API_KEY }}
          GROQ_API_KEY: ${{ secrets.GROQ_API_KEY }}
          HYPERBOLIC_API_KEY: ${{ secrets.HYPERBOLIC_API_KEY }}
          LMSTUDIO_API_KEY: ${{ secrets.LMSTUDIO_API_KEY }}
          MISTRAL_API_KEY: ${{ secrets.MISTRAL_API_KEY }}
          MOONSHOT_API_KEY: ${{ secrets.MOONSHOT_API_KEY }}
          NEBIUS_API_KEY: ${{ secrets.NEBIUS_API_KEY }}
          OLLAMA_API_KEY: ${{ secrets.OLLAMA_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          OPENROUTER_API_KEY: ${{ secrets.OPENROUTER_API_KEY }}
          PERPLEXITY_API_KEY: ${{ secrets.PERPLEXITY_API_KEY }}
          SAMBANOVA_API_KEY: ${{ secrets.SAMBANOVA_API_KEY }}
          TOGETHER_API_KEY: ${{ secrets.TOGETHER_API_KEY }}
          XAI_API_KEY: ${{ secrets.XAI_API_KEY }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
          SLACK_WEBHOOK_URL: ${{ secrets.SLACK_WEBHOOK_URL }}
          AWS_REGION: ${{ env.AWS_REGION || secrets.AWS_REGION || vars.AWS_REGION }}
          AWS_ACCESS_KEY_ID: ${{ env.AWS_ACCESS_KEY_ID || secrets.AWS_ACCESS_KEY_ID || vars.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ env.AWS_SECRET_ACCESS_KEY || secrets.AWS_SECRET_ACCESS_KEY || vars.AWS_SECRET_ACCESS_KEY }}
          AWS_SESSION_TOKEN: ${{ env.AWS_SESSION_TOKEN || secrets.AWS_SESSION_TOKEN || vars.AWS_SESSION_TOKEN }}
          AZURE_OPENAI_ENDPOINT: ${{ env.AZURE_OPENAI_ENDPOINT || secrets.AZURE_OPENAI_ENDPOINT || vars.AZURE_OPENAI_ENDPOINT }}
          AZURE_TENANT_ID: ${{ env.AZURE_TENANT_ID || secrets.AZURE_TENANT_ID || vars.AZURE_TENANT_ID }}
          AZURE_CLIENT_ID: ${{ env.AZURE_CLIENT_ID || secrets.AZURE_CLIENT_ID || vars.AZURE_CLIENT_ID }}
          AZURE_CLIENT_SECRET: ${{ env.AZURE_CLIENT_SECRET || secrets.AZURE_CLIENT_SECRET || vars.AZURE_CLIENT_SECRET }}
          GOOGLE_CLOUD_PROJECT: ${{ env.GOOGLE_CLOUD_PROJECT || secrets.GOOGLE_CLOUD_PROJECT || vars.GOOGLE_CLOUD_PROJECT }}
          GOOGLE_CLOUD_LOCATION: ${{ env.GOOGLE_CLOUD_LOCATION || secrets.GOOGLE_CLOUD_LOCATION || vars.GOOGLE_CLOUD_LOCATION }}
          GITHUB_TOKEN: ${{ github.token }}
          ACCEPT: ${{ inputs.accept }}
        run: |
          cd "./$PROJECT_DIR"
          # GitHub passes a missing secret as an empty variable. Unset those, so that programs do not use them.
          for name in $(compgen -e); do [ -n "${!name}" ] || unset "$name"; done
          labelled='select(any(.labels[]; .name == env.ACCEPT_LABEL)) | .title'
          # An entry of the merge queue includes the pull requests ahead of it, so their labels count too.
          # The name of its branch ends with the commit that it builds on.
          accepted_in_queue() {
            queue=$(git ls-remote origin 'refs/heads/gh-readonly-queue/*')
            ref=$(jq -r .merge_group.head_ref "$GITHUB_EVENT_PATH")
            while [[ $ref =~ /pr-([0-9]+)-([0-9a-f]+)$ ]]; do
              curl -fsS --retry 3 -H "Authorization: Bearer $GITHUB_TOKEN" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/pulls/${BASH_REMATCH[1]}" |
                jq -r "$labelled" || echo "::warning title=assay::The labels of pull request ${BASH_REMATCH[1]} could not be read." >&2
              ref=$(echo "$queue" | awk -v base="${BASH_REMATCH[2]}" '$1 == base && !found++ { print $2 }')
            done
          }
          flags=()
          reason=
          case $GITHUB_EVENT_NAME in
          pull_request | merge_group)
            read -ra flags <<<"$PR_FLAGS"
            if [ -n "$PR_MAX_COST" ]; then flags+=(--max-cost "$PR_MAX_COST"); fi
            if [ "$GITHUB_EVENT_NAME" = pull_request ]; then
              flags+=(--notify github)
              reason=$(jq -r ".pull_request | $labelled" "$GITHUB_EVENT_PATH")
            else
              reason=$(accepted_in_queue)
            fi
            ;;
          *) if [ -n "$SLACK_WEBHOOK_URL" ]; then flags+=(--notify slack); fi ;;
          esac
          if [ -n "$reason" ]; then flags+=("--accept=$reason"); fi
          status=0
          for config in evals/configs/*.y*ml; do
            suite=$(basename "${config%.*}")
            baseline="$RUNNER_TEMP/baselines/$PROJECT_DIR/$suite.json"
            # A new suite has no baseline until it is merged. If it still has none in the nightly run, that is an error.
            if [ "$GITHUB_EVENT_NAME" = schedule ] && [ ! -f "$baseline" ]; then
              echo "::error title=assay::$suite has no baseline. To record one, run this workflow by hand and give a reason."
              status=2
              continue
            fi
            assay run --config "$config" --baseline "$baseline" --allow-missing-baseline "${flags[@]}" \
              --output "results/$suite.json" --report "results/$suite.report.json" || status=$?
          done
          exit "$status"

      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: assay-results
          path: "results"
          if-no-files-found: ignore

      - uses: actions/cache/save@v6
        if: always() && (github.event.repository.private || env.CACHE_STORE_IF_PUBLIC == 'true')
        with:
          path: ".assay"
          key: assay-store-${{ github.run_id }}-${{ github.run_attempt }}

  baseline:
    if: >-
      github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
      && (github.event_name == 'push' || inputs.accept)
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
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: assay/assay@main
      # This cache is saved only once. Change its key when a suite's BERTScore model changes.
      - uses: actions/cache@v6
        with:
          path: ~/.cache/huggingface/hub
          key: assay-models-1
      - uses: actions/cache/restore@v6
        with:
          path: ".assay"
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
        env: *variables
        run: |
          cd "./$PROJECT_DIR"
          # GitHub passes a missing secret as an empty variable. Unset those, so that programs do not use them.
          for name in $(compgen -e); do [ -n "${!name}" ] || unset "$name"; done
          # Look for the label on every merge since the baseline, because GitHub cancels a waiting job when a newer one arrives.
          accepted_since() {
            range=(--max-count=1 HEAD)
            if [ -f "$1" ] && git merge-base --is-ancestor "$(cat "$1")" HEAD; then range=(--max-count=100 "$(cat "$1")..HEAD"); fi
            for commit in $(git rev-list --first-parent "${range[@]}"); do
              curl -fsS --retry 3 -H "Authorization: Bearer $GITHUB_TOKEN" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/commits/$commit/pulls" |
                jq -r '.[] | select(.merged_at and any(.labels[]; .name == env.ACCEPT_LABEL)) | .title' || return
            done
          }
          mkdir -p "$RUNNER_TEMP/baselines/$PROJECT_DIR"
          status=0
          for config in evals/configs/*.y*ml; do
            kept="$RUNNER_TEMP/baselines/$PROJECT_DIR/$(basename "${config%.*}")"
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
          if git diff --cached --quiet; then exit 0; fi
          git commit --quiet -m "Record the baselines of $GITHUB_SHA"
          # Another project of this repository may have pushed its baselines meanwhile.
          for _ in 1 2 3 4 5; do
            if git push --quiet origin "HEAD:refs/heads/$BASELINE_BRANCH"; then exit 0; fi
            git pull --quiet --rebase origin "refs/heads/$BASELINE_BRANCH"
          done
          exit 1

      - uses: actions/cache/save@v6
        if: always() && (github.event.repository.private || env.CACHE_STORE_IF_PUBLIC == 'true')
        with:
          path: ".assay"
          key: assay-store-${{ github.run_id }}-${{ github.run_attempt }}

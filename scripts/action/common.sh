# shellcheck shell=bash disable=SC2034
# What test.sh and baseline.sh share. They run in the project's folder, with the action's inputs as INPUT_ variables.
set -eo pipefail

# GitHub passes a missing secret as an empty variable. Unset those, so that programs do not use them.
for name in $(compgen -e); do [ -n "${!name}" ] || unset "$name"; done

# checkout holds the baselines' branch, and baselines is this project's folder in it.
checkout="$RUNNER_TEMP/$INPUT_NAME-baselines"
baselines="$checkout/$(git rev-parse --show-prefix)"
baselines=${baselines%/}
branch="refs/heads/$INPUT_BASELINE_BRANCH"
rm -rf "$checkout"

# The words are split at spaces and line breaks, and are never read as shell code.
read -rd '' -a command <<<"$INPUT_COMMAND" || true
command+=(--baseline-dir "$baselines")
if [ "$INPUT_NO_JUDGE" = true ]; then command+=(--no-judge); fi
if [ -n "$INPUT_MAX_COST" ]; then command+=("--max-cost=$INPUT_MAX_COST"); fi
if [ "$GITHUB_EVENT_NAME" = pull_request ]; then
  if [ -n "$INPUT_NOTIFY" ]; then command+=("--notify=$INPUT_NOTIFY"); fi
elif [ "$GITHUB_EVENT_NAME" != merge_group ] && [ -n "$INPUT_NOTIFY" ] && [[ -n $SLACK_WEBHOOK_URL || $INPUT_NOTIFY = *slack* ]]; then
  command+=(--notify=slack)
fi

# fetch_baselines sets fetched to the newest commit of the baselines' branch, or to nothing before the first one is recorded.
# If the look-up itself fails, the job stops.
fetch_baselines() {
  fetched=$(git ls-remote --heads origin "$branch")
  if [ -n "$fetched" ]; then
    git fetch --quiet origin "$branch"
    fetched=$(git rev-parse FETCH_HEAD)
  fi
}

github_api() {
  curl -fsS --retry 3 -H "Authorization: Bearer $GITHUB_TOKEN" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$1"
}

# This filter of jq gives a pull request's title if it has the label that accepts a drop.
title_if_accepted='select(any(.labels[]; .name == env.INPUT_ACCEPT_LABEL)) | .title'

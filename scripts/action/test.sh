# shellcheck shell=bash
# Runs the action's "assay test" against the baselines on their branch.
# shellcheck source=scripts/action/common.sh
source "$GITHUB_ACTION_PATH/scripts/action/common.sh"

fetch_baselines
mkdir -p "$baselines"
if [ -n "$fetched" ]; then git -C "$GITHUB_WORKSPACE" archive "$fetched" | tar -x -C "$checkout"; fi

# Fetch each baseline's commit, so that the report can list the application's files that changed since.
for commit in $(find "$baselines" -name '*.json' -exec jq -r '.setup.commit // empty' {} \; | grep -xE '[0-9a-f]+' | sort -u); do
  git cat-file -e "$commit" 2>/dev/null || git fetch --quiet --depth=1 origin "$commit" || true
done

workflow=${GITHUB_WORKFLOW_REF#*/*/}
workflow=${workflow%%@*}
default=$(jq -r '.repository.default_branch // empty' "$GITHUB_EVENT_PATH")
triggers=$(sed '/^ *#/d; /^jobs:/q' "$GITHUB_WORKSPACE/$workflow" 2>/dev/null || true)
if [[ $triggers = *branches:* ]] && ! grep -qwF -- "$default" <<<"$triggers"; then
  echo "::warning title=assay::Merges record no baseline. Add $default to the branches of $workflow."
fi

# An entry of the merge queue includes the pull requests ahead of it, so their labels count too.
# The name of its branch ends with the commit that it builds on.
accepted_in_queue() {
  queue=$(git ls-remote origin 'refs/heads/gh-readonly-queue/*')
  ref=$(jq -r .merge_group.head_ref "$GITHUB_EVENT_PATH")
  while [[ $ref =~ /pr-([0-9]+)-([0-9a-f]+)$ ]]; do
    github_api "pulls/${BASH_REMATCH[1]}" | jq -r "$title_if_accepted" ||
      echo "::warning title=assay::The labels of pull request ${BASH_REMATCH[1]} could not be read." >&2
    ref=$(echo "$queue" | awk -v base="${BASH_REMATCH[2]}" '$1 == base && !found++ { print $2 }')
  done
}

read -rd '' -a pull_request_flags <<<"$INPUT_PULL_REQUEST_FLAGS" || true
reason=$INPUT_ACCEPT
case $GITHUB_EVENT_NAME in
pull_request)
  command+=("${pull_request_flags[@]}")
  reason=${reason:-$(jq -r ".pull_request | $title_if_accepted" "$GITHUB_EVENT_PATH")}
  ;;
merge_group)
  command+=("${pull_request_flags[@]}")
  reason=${reason:-$(accepted_in_queue)}
  ;;
schedule)
  # A new suite has no baseline until it is merged. If it still has none in the nightly run, that is an error.
  command+=(--allow-missing-baseline=false)
  ;;
esac
if [ -n "$reason" ]; then command+=("--accept=$reason"); fi

status=0
"${command[@]}" --output 'results/{suite}.json' --report 'results/{suite}.report.json' --report results/junit.xml || status=$?
if [ "$GITHUB_EVENT_NAME" = schedule ] && [ "$status" = 2 ]; then
  echo "::error title=assay::A suite could not run. If it has no baseline, run this workflow by hand and give a reason."
fi
exit "$status"

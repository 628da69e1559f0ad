# shellcheck shell=bash
# Runs the action's "assay baseline --all", and pushes the baselines that passed to their branch.
# shellcheck source=scripts/action/common.sh
source "$GITHUB_ACTION_PATH/scripts/action/common.sh"

as_bot() {
  git -c 'user.name=github-actions[bot]' -c 'user.email=41898282+github-actions[bot]@users.noreply.github.com' "$@"
}

fetch_baselines
start=${fetched:-$(as_bot commit-tree -m "Start the baselines" "$(git mktree </dev/null)")}
git worktree add --quiet --force --detach "$checkout" "$start"
mkdir -p "$baselines"

# This file names the last commit whose labels have had their effect.
last_merge="$baselines/.last-merge"

# Look for the label on every merge since then, because GitHub cancels a waiting job when a newer one arrives.
accepted_since_last_merge() {
  range=(--max-count=1 HEAD)
  last=$(cat "$last_merge" 2>/dev/null || true)
  if [ -n "$last" ] && [ "$last" != "$(git rev-parse HEAD)" ] && git merge-base --is-ancestor "$last" HEAD; then
    range=(--max-count=100 "$last..HEAD")
  fi
  for commit in $(git rev-list --first-parent "${range[@]}"); do
    github_api "commits/$commit/pulls" | jq -r ".[] | select(.merged_at) | $title_if_accepted" || return
  done
}

reason=${INPUT_ACCEPT:-$(accepted_since_last_merge)}
if [ -n "$reason" ]; then command+=("--accept=$reason"); fi
status=0
"${command[@]}" || status=$?

# A label is used up once it has replaced any baseline. Otherwise one suite that cannot run would let it accept every later merge.
if [ "$status" = 0 ] || [[ -n $reason && -n $(git -C "$checkout" status --porcelain) ]]; then git rev-parse HEAD >"$last_merge"; fi

cd "$checkout"
git add --all
if git diff --cached --quiet; then exit "$status"; fi
as_bot commit --quiet -m "Record the baselines of $GITHUB_SHA"
# Another project of this repository may have pushed its baselines meanwhile.
for _ in 1 2 3 4 5; do
  if git push --quiet origin "HEAD:$branch"; then exit "$status"; fi
  as_bot pull --quiet --rebase origin "$branch"
done
exit 1

# Fails a merge request if a suite in {%.Configs%} is worse than its baseline. To accept a drop, add the label assay-accept and
# run a new pipeline. Each merge records new baselines on the branch assay-baselines, which you should protect.
#
# Add your API keys as masked CI/CD variables, and two project access tokens:
#   GITLAB_TOKEN      role Reporter, scope api, not protected. It posts the note, which a job's own token cannot.
#   ASSAY_PUSH_TOKEN  role Maintainer, scope write_repository, protected. It pushes the baselines.

.{%.Job%}:
  image: {%.Image%}
  stage: test
  variables:
    ASSAY_FOLDER: {%quote .Folder%}
    ASSAY_BASELINE_BRANCH: assay-baselines
    ASSAY_ACCEPT_LABEL: assay-accept
  cache:
    key: {%.Job%}-store
    paths: [{%quote (.Path ".assay")%}]
    when: always
  before_script:
{%- with .Bin%}
    - export GOBIN="$PWD/$ASSAY_FOLDER/{%.%}" && PATH="$GOBIN:$PATH"
{%- end%}
    - command -v assay >/dev/null || {%.Install%}
    # If a suite calls your own application, install its dependencies here.
    - |
      checkout=$(mktemp -d)
      as_bot() { git -c user.name=assay -c "user.email=assay@$CI_SERVER_HOST" "$@"; }
      start=$(git ls-remote --heads origin "refs/heads/$ASSAY_BASELINE_BRANCH")
      if [ -n "$start" ]; then
        git fetch --quiet origin "refs/heads/$ASSAY_BASELINE_BRANCH"
        start=$(git rev-parse FETCH_HEAD)
      else
        start=$(as_bot commit-tree -m "Start the baselines" "$(git mktree </dev/null)")
      fi
      git worktree add --quiet --force --detach "$checkout" "$start"
      flags=(--baseline-dir "$checkout/$ASSAY_FOLDER")
      mkdir -p "$checkout/$ASSAY_FOLDER"
      cd "$ASSAY_FOLDER"

{%.Job%}-gate:
  extends: .{%.Job%}
  interruptible: true
  timeout: 1h
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      # Add the folders that hold your prompts and AI code. The other job uses this list too.
      changes: &paths {%list .Changes%}
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_COMMIT_TAG =~ /^v/
  script:
    - |
      if [ -n "$CI_MERGE_REQUEST_IID" ]; then flags+=(--max-cost 5 --notify gitlab); fi
      if [ "$CI_PIPELINE_SOURCE" = schedule ]; then flags+=(--allow-missing-baseline=false); fi
      if [[ ,$CI_MERGE_REQUEST_LABELS, = *",$ASSAY_ACCEPT_LABEL,"* ]]; then flags+=("--accept=$CI_MERGE_REQUEST_TITLE"); fi
      assay test evals "${flags[@]}" --output 'results/{suite}.json' --report 'results/{suite}.html' --report results/junit.xml
  artifacts:
    when: always
    paths: [{%quote (.Path "results")%}]
    reports: {junit: {%quote (.Path "results/junit.xml")%}}

{%.Job%}-baseline:
  extends: .{%.Job%}
  timeout: 2h
  resource_group: {%.Job%}-baseline
  rules:
    # To record new baselines by hand, run a pipeline on the default branch with a reason in ASSAY_ACCEPT.
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE == "web" && $ASSAY_ACCEPT
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE == "push"
      changes: *paths
  script:
    - command -v jq >/dev/null || { apt-get update -qq && apt-get install -y -qq jq; }
    - |
      : "${ASSAY_PUSH_TOKEN:?add it as a protected CI/CD variable}" "${GITLAB_TOKEN:?add it as a CI/CD variable}"
      merged=$(curl -fsS --retry 3 -H "PRIVATE-TOKEN: $GITLAB_TOKEN" \
        "$CI_API_V4_URL/projects/$CI_PROJECT_ID/repository/commits/$CI_COMMIT_SHA/merge_requests")
      title=$(jq -r '.[] | select(.state == "merged" and any(.labels[]; . == env.ASSAY_ACCEPT_LABEL)) | .title' <<<"$merged")
      if [ -n "$ASSAY_ACCEPT$title" ]; then flags+=("--accept=${ASSAY_ACCEPT:-$title}"); fi
      status=0
      assay baseline --all evals "${flags[@]}" || status=$?

      cd "$checkout"
      git add --all
      if git diff --cached --quiet; then exit "$status"; fi
      as_bot commit --quiet -m "Record the baselines of $CI_COMMIT_SHA"
      helper='!f() { echo username=assay; echo "password=$ASSAY_PUSH_TOKEN"; }; f'
      # Another project of this repository may have pushed its baselines meanwhile.
      for _ in 1 2 3 4 5; do
        git -c credential.helper= -c "credential.helper=$helper" push --quiet -o ci.skip \
          "$CI_PROJECT_URL.git" "HEAD:refs/heads/$ASSAY_BASELINE_BRANCH" && exit "$status"
        as_bot pull --quiet --rebase origin "refs/heads/$ASSAY_BASELINE_BRANCH"
      done
      exit 1

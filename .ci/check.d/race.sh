#!/usr/bin/env bash
# Runs the race detector on the packages that work in many goroutines, and on a few whole
# commands, which are what tests the runner and the workers. It needs a C compiler.
set -euo pipefail
cd "$(git rev-parse --show-toplevel)"

packages=(
  ./internal/{app,cli,cluster,runner,store,subprocess,target}
  ./internal/llm/{pipeline,provider/host} ./internal/production
  ./internal/metric/{bertscore,judge/judgekit,script} ./monitor
)
commands=(
  ResumeRepeatsFewCalls TheCostCapStopsARunThatCanBeResumed TwoRunsShareANewStore ABatchedRunEqualsALiveRun
  CompareKeepsToOneCapAndResumes WorkersGiveTheScoresAndTheBillOfALocalRun ADistributedRunStopsAndResumes
  AStuckCallHoldsUpOnlyItself ALiveRunIsRefusedAndADeadOneIsFreeAtOnce ARunOutlivesTheLossOfItsLocksConnection
  WorkersShareOneCostCap AFallInProductionBecomesAnAlertAndThenCases
)
for name in "${commands[@]}"; do
  grep -q "^func Test$name(" e2e/*_test.go || { echo "e2e has no Test$name; correct the list in .ci/check.d/race.sh" >&2 && exit 1; }
done

# Reports go to files, since no test reads the exit code of a command that it kills.
reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
export CGO_ENABLED=1 GORACE="log_path=$reports/race atexit_sleep_ms=0"

status=0
go test -race -skip RealModels "${packages[@]}" || status=1
go test -race -run "^Test($(IFS='|' && echo "${commands[*]}"))\$" ./e2e || status=1
if compgen -G "$reports/race.*" >/dev/null; then
  cat "$reports"/race.*
  status=1
fi
exit $status

# shellcheck shell=bash
# Builds every release package, checks the binary's size, then uses assay as someone who has
# no checkout: once from this machine's package, and once installed from a git URL.
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

compiling goreleaser release --snapshot --clean --parallelism 2 --timeout 60m
packages=(dist/assay_*.tar.gz dist/assay_*.zip)
[[ ${#packages[@]} == 6 ]]
mkdir "$scratch/package"
tar -xzf dist/assay_*_"$(go env GOOS)_$(go env GOARCH)".tar.gz -C "$scratch/package"

# A snapshot is optimised only for this machine, so the binary to weigh is built here.
GOOS=linux GOARCH=amd64 go build -ldflags '-s -w' -o "$scratch/stripped" ./cmd/assay
size=$(stat --format %s "$scratch/stripped")
echo "the stripped linux/amd64 binary has $size bytes"
if ((size > 60000000)); then
  echo "that is over the limit of 60 MB; 'go tool nm -size -sort size' on an unstripped binary shows what is large" >&2
  exit 1
fi

# The module's own URL leads to a clone of this commit; its dependencies come from the usual proxy.
module=$(go list -m)
git init --quiet --bare --initial-branch main "$scratch/assay.git"
git -C "$scratch/assay.git" fetch --quiet --update-shallow "$checkout" HEAD:refs/heads/main
(
  cd "$scratch" || exit
  export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$scratch/assay.git.insteadOf" GIT_CONFIG_VALUE_0="https://$module"
  GIT_ALLOW_PROTOCOL=file GOPRIVATE=$module GOBIN=$scratch/installed go install "$module/cmd/assay@$(git -C "$checkout" rev-parse HEAD)"
)

for assay in "$scratch/package/assay" "$scratch/installed/assay"; do
  cd "$(mktemp -d -p "$scratch")" || exit
  "$assay" --version | grep -E '^assay version v?[0-9]'
  "$assay" run --config "$scratch/package/examples/support/suite.yaml" --output run.json >/dev/null
  jq --exit-status '.statistics.score.scored == 60' run.json
  for example in rag agent; do
    "$assay" run --config "$scratch/package/examples/$example/suite.yaml" --limit 2 --output run.json >/dev/null
    jq --exit-status '.cases == 2 and .errors == 0' run.json
  done
  "$assay" init --task classify
  "$assay" run --config evals/configs/classify.yaml --dry-run
done

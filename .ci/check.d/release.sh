# shellcheck shell=bash
# Builds every release package, checks the binary's size, then uses assay as someone who has no checkout:
# from each of this machine's packages with no Go on PATH, and installed from a git URL by Go and by pip.
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

compiling goreleaser release --snapshot --clean --parallelism 2 --timeout 60m
# Six archives, six wheels, six npm tarballs with a binary, and the one that chooses among them.
[[ $(wc -l <dist/checksums.txt) == 19 ]]
(cd dist && sha256sum --check --quiet checksums.txt)
mv dist "$scratch/released"
make dist
archive=$(cd dist && echo assay_*.tar.gz)
diff <(tar -tzf "dist/$archive" | grep -v '/$' | sort) <(tar -tzf "$scratch/released/$archive" | sort)
mkdir "$scratch/package"
tar -xzf "dist/$archive" -C "$scratch/package"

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

python3 -m venv "$scratch/from-git"
"$scratch/from-git/bin/pip" install --quiet --disable-pip-version-check "git+file://$scratch/assay.git"

# A Go module of its own catches a regression.
cp -r e2e/testdata/packages/gomodule "$scratch"
cp testdata/capitals.* "$scratch/gomodule"
(
  cd "$scratch/gomodule" || exit
  go mod init example.com/shop 2>/dev/null
  go work init . "$checkout"
  ASSAY_RECORD=1 go test -count=1 .
  go test -count=1 .
  if FORGET=Norway go test -count=1 . >printed; then exit 1; fi
  grep -qF -- '--- FAIL: TestCapitals/must_pass[no]' printed
)

# From here on, PATH has no Go.
mkdir "$scratch/path"
ln -s "$(python3 -c 'import sys; print(sys.executable)')" "$scratch/path/python3"
ln -s "$(command -v node)" "$(command -v npm)" "$scratch/path"
cp -sn /usr/bin/* "$scratch/path" 2>/dev/null || true
rm -f "$scratch/path/go"
export PATH=$scratch/path
python3 -m venv "$scratch/wheel"
"$scratch/wheel/bin/pip" install --quiet --disable-pip-version-check dist/*.whl pytest==9.2.0
"$scratch/wheel/bin/python" -I -c 'import assay_monitor'
npm install --silent --offline --prefix "$scratch/npm" "$checkout"/dist/assay-eval-[0-9]*.tgz
npm install --silent --offline --omit=optional --prefix "$scratch/npm-released" "$scratch"/released/assay-eval-[0-9]*.tgz \
  "$scratch/released/assay-eval-$(node -p 'process.platform + "-" + process.arch')"-*.tgz
"$scratch/wheel/bin/pytest" -q -p no:cacheprovider -p pytester --rootdir "$scratch" e2e/testdata/packages/test_plugin.py

for assay in "$scratch"/{package,installed,{wheel,from-git}/bin,{npm,npm-released}/node_modules/.bin}/assay; do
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

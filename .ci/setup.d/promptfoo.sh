# shellcheck shell=bash
# promptfoo itself, which the importer is tested against, and the newer Node that it needs.
# It sends telemetry even when told not to, so tests run it only through internal/testkit/netns,
# and no package's install script runs here.
conda_env node nodejs=24.16.0
promptfoo_package=promptfoo@0.126.0
if ! holds "$CI_CACHE/promptfoo" "$promptfoo_package"; then
  rm -rf "$CI_CACHE/promptfoo"
  PATH="$CI_CACHE/node/bin:$PATH" npm install --prefix "$CI_CACHE/promptfoo" --ignore-scripts \
    --no-audit --no-fund --no-update-notifier --loglevel error "$promptfoo_package"
  echo "$promptfoo_package" >"$CI_CACHE/promptfoo/.packages"
fi
export ASSAY_TEST_PROMPTFOO="$CI_CACHE/promptfoo/node_modules/.bin/promptfoo"
export ASSAY_TEST_PROMPTFOO_NODE="$CI_CACHE/node/bin/node"

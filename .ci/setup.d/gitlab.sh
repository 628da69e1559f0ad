# shellcheck shell=bash
# check-jsonschema, which carries GitLab's published schema of pipelines.
py_env jsonschema check-jsonschema==0.40.0
export ASSAY_TEST_CHECK_JSONSCHEMA="$CI_CACHE/jsonschema/bin/check-jsonschema"

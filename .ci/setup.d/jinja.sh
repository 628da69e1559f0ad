# shellcheck shell=bash
# Python's Jinja2, which the tests of internal/template compare with.
py_env jinja jinja2==3.1.6 markupsafe==3.0.3
export ASSAY_TEST_JINJA="$CI_CACHE/jinja/bin/python"

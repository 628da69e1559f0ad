# shellcheck shell=bash
# Python's Jinja2, which the tests of internal/template compare with. Python is pinned too, as its sum and textwrap change.
conda_env jinja2 python=3.11 jinja2=3.1.6 markupsafe=3.0.3
export ASSAY_TEST_JINJA="$CI_CACHE/jinja2/bin/python"

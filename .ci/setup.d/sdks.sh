# shellcheck shell=bash
# The providers' own SDKs, which check assay's clients and the tests' fake server.
py_env sdks openai==3.76.1 anthropic==2.25.0 google-genai==3.12.0 botocore==1.45.9
export ASSAY_TEST_SDK_PYTHON=$CI_CACHE/sdks/bin/python

# shellcheck shell=bash
# The tools that BenchmarkPeers measures assay beside, each in an environment of its own.
# The third, promptfoo, comes from .ci/setup.d/promptfoo.sh.
# Inspect allows agent-client-protocol 1.x, but cannot import it.
py_env inspect inspect-ai==0.3.285 openai==3.51.0 agent-client-protocol==0.12.1
py_env deepeval deepeval==4.3.1
export ASSAY_BENCH_INSPECT="$CI_CACHE/inspect" ASSAY_BENCH_DEEPEVAL="$CI_CACHE/deepeval"

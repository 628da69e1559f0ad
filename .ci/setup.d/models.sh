# shellcheck shell=bash
# The tests download the real BERTScore and similarity models (1.8 GB) through
# assay's own hub client. This keeps them from one run to the next.
export HF_HUB_CACHE="$CI_CACHE/huggingface"

"""The PyTorch side of BenchmarkAgainstPyTorch.

For each line of JSON on stdin, it scores the pairs with bert-score and answers
with the CPU seconds that this took. Loading the model is not counted.
"""

import json
import os
import sys
import time


def main(model: str, layer: int) -> None:
    # One thread is PyTorch's best case per CPU second: idle workers spin.
    for library in ["OMP", "MKL", "OPENBLAS"]:
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    answers, sys.stdout = sys.stdout, sys.stderr
    import bert_score

    scorer = bert_score.BERTScorer(model_type=model, num_layers=layer, device="cpu")
    for line in sys.stdin:
        job = json.loads(line)
        start = time.process_time()
        scorer.score(job["outputs"], job["references"], batch_size=job["batch_size"])
        print(time.process_time() - start, file=answers, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))

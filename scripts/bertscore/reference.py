"""Records what bert-score and sentence-transformers give, for the Go tests.

    pip install torch 'transformers<5' bert-score sentence-transformers
    python scripts/bertscore/reference.py tiny|real

The real pairs come from ../shared/data, and only their ids are recorded. Under
transformers 5, bert-score loses the space that it puts before a text for
RoBERTa; there this script records only the sets for prefix_space: false.
"""

import json
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

import bert_score

ROOT = Path(__file__).parents[2]
TINY_MODELS = ROOT / "internal/encoder/testdata"
TESTDATA = ROOT / "internal/metric/bertscore/testdata"
SHARED = ROOT.parent / "shared/data"

Row = dict[str, Any]
MBERT = "google-bert/bert-base-multilingual-cased"
ROBERTA = "FacebookAI/roberta-base"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# A set is a metric as a suite would write it, and the stride of the rows it takes.
SETS: dict[str, dict[str, tuple[Row, int]]] = {
    "tiny": {
        "bert": ({"model": "bert", "layer": 3}, 1),
        "bert-idf": ({"model": "bert", "layer": 2, "idf": True}, 1),
        "bert-embeddings": ({"model": "bert", "layer": 0}, 1),
        "distilbert": ({"model": "distilbert", "layer": 2}, 1),
        "roberta": ({"model": "roberta", "layer": 2}, 1),
        "roberta-idf": ({"model": "roberta", "layer": 3, "idf": True}, 1),
        "roberta-bare": ({"model": "roberta", "layer": 2, "prefix_space": False}, 1),
        "sentences": ({"type": "similarity", "model": "sentences"}, 1),
        "unpooled": ({"type": "similarity", "model": "roberta"}, 1),
    },
    "real": {
        "mbert": ({"model": MBERT}, 1),
        "mbert-idf": ({"model": MBERT, "idf": True}, 1),
        "roberta": ({"model": ROBERTA}, 1),
        "roberta-bare": ({"model": ROBERTA, "prefix_space": False}, 20),
        "minilm": ({"type": "similarity", "model": MINILM}, 4),
        "minilm-multilingual": ({"type": "similarity", "model": MULTILINGUAL}, 2),
    },
}


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def real_rows() -> list[Row]:
    return [
        *read_rows(SHARED / "qa/korean.jsonl")[::7][:40],
        *read_rows(SHARED / "qa/japanese.jsonl")[::6],
        *read_rows(SHARED / "summaries/outputs.jsonl")[:20],
        *read_rows(SHARED / "qa/nq_judged.jsonl")[::9][:90],
    ]


def references(row: Row) -> list[str]:
    expected = row["expected"]
    return expected if isinstance(expected, list) else [expected]


def bertscore(model: str, options: Row, rows: list[Row]) -> list[list[float]]:
    layer = options.get("layer")
    if layer is None:
        layer = bert_score.utils.model2layers[model.split("/")[-1]]
    precision, recall, f = bert_score.score(
        [row["output"] for row in rows],
        [references(row) for row in rows],
        model_type=model,
        num_layers=layer,
        idf=options.get("idf", False),
        nthreads=1,
        batch_size=16,
    )
    return [list(values) for values in zip(f.tolist(), precision.tolist(), recall.tolist())]


def similarity(model: str, rows: list[Row]) -> list[list[float]]:
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(model)
    values = []
    for row in rows:
        texts = [row["output"], *references(row)]
        vectors = encoder.encode(texts, normalize_embeddings=True)
        values.append([float(max(vectors[1:] @ vectors[0]))])
    return values


def record(group: str) -> None:
    tiny = group == "tiny"
    rows = read_rows(TESTDATA / "pairs.jsonl") if tiny else real_rows()
    loses_space = int(version("transformers").split(".")[0]) >= 5
    for name, (options, stride) in SETS[group].items():
        if loses_space == options.get("prefix_space", True):
            continue
        options = {"type": "bertscore"} | options
        model = str(TINY_MODELS / options["model"]) if tiny else options["model"]
        chosen = rows[::stride]
        if options["type"] == "similarity":
            package, values = "sentence-transformers", similarity(model, chosen)
        else:
            package, values = "bert-score", bertscore(model, options, chosen)
        versions = {p: version(p) for p in [package, "transformers", "torch"]}
        lines = [
            f"{json.dumps(row['id'])}: {json.dumps([round(v, 7) for v in scores])}"
            for row, scores in zip(chosen, values)
        ]
        head = f'{{"metric": {json.dumps(options)},\n"made_with": {json.dumps(versions)},\n'
        body = '"values": {\n' + ",\n".join(lines) + "\n}}\n"
        (TESTDATA / group / f"{name}.json").write_text(head + body)


if __name__ == "__main__":
    record(sys.argv[1])

"""Records the example's outputs from a real model. It needs torch and transformers."""

import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def record(assay: str) -> None:
    """Writes baseline.json and bare.json, and copies the baseline's outputs into tickets.jsonl."""
    (HERE / "baseline.json").unlink(missing_ok=True)
    # Greedy decoding always answers the same, so one repeat is enough.
    for command in ("baseline --repeats 1 --output baseline.json", "run --variant bare --output bare.json"):
        subprocess.run([assay, *command.split(), "--config", "live.yaml"], cwd=HERE, check=True)

    results = json.loads((HERE / "baseline.json").read_text("utf-8"))["per_case_results"]
    outputs = {result["case_id"]: result["output"] for result in results if result["draw"] == 0}
    tickets = HERE / "tickets.jsonl"
    cases = [json.loads(line) for line in tickets.read_text("utf-8").splitlines()]
    lines = [json.dumps(case | {"output": outputs[case["id"]]}, ensure_ascii=False) + "\n" for case in cases]
    tickets.write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    record(sys.argv[1] if len(sys.argv) > 1 else "assay")

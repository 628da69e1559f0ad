import json
import math
from pathlib import Path

from assay_monitor import sampled

VECTORS = Path(__file__).parents[2] / "monitor" / "testdata" / "sampling.json"


def test_matches_the_shared_vectors():
    vectors = json.loads(VECTORS.read_bytes())
    assert vectors
    assert [v for v in vectors if sampled(v["request_id"], v["rate"]) != v["sampled"]] == []


def test_outside_the_range():
    assert [sampled("a", rate) for rate in (-1, math.nan, 2, math.inf)] == [False, False, True, True]

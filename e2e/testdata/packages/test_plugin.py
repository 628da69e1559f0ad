"""Uses the pytest plugin of an installed wheel, in small projects."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

SUITE = """
dataset_path: ../cases.jsonl
target: {python: "../../app.py:answer"}
metrics: [exact_match]
gate:
  rules: [{metric: exact_match, max_drop: 0.02}, {metric: exact_match, min: 0.2}, {metric: p95_latency_ms, max: 9000}]
"""
APP = """
import pytest  # which only the tests' own environment has

def answer(question: str):
    with open("calls", "a") as calls:
        calls.write(".")
    return "no" if int(question) < %d else "yes"
"""


@pytest.fixture
def project(pytester, monkeypatch):
    (pytester.path / "evals/configs").mkdir(parents=True)
    (pytester.path / "evals/configs/qa.yaml").write_text(SUITE)
    cases = [
        {"id": f"c{i}", "input": str(i), "expected": "yes", "must_pass": i in (0, 19)} for i in range(20)
    ]
    (pytester.path / "evals/cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    pytester.makepyfile(app=APP % 0)
    with monkeypatch.context() as activated:
        activated.setenv("VIRTUAL_ENV", sys.prefix)
        subprocess.run([Path(sys.executable).with_name("assay"), "baseline"], check=True)
    (pytester.path / "evals/configs/calls").unlink()
    return pytester


def test_a_suite_runs_once_and_only_when_a_test_of_it_does(project):
    calls = project.path / "evals/configs/calls"
    project.runpytest_subprocess("--collect-only", "-q").stdout.fnmatch_lines(
        ["*qa.yaml::exact_match", "*::p95_latency_ms", "*::must_pass[[]c0]", "*::must_pass[[]c19]"]
    )
    project.runpytest_subprocess("-m", "not assay").assert_outcomes(deselected=4)
    assert not calls.exists()
    project.runpytest_subprocess().assert_outcomes(passed=4)
    assert len(calls.read_text()) == 20


def test_a_regression_fails_with_the_gates_explanation(project):
    project.makepyfile(app=APP % 8)
    result = project.runpytest_subprocess()
    result.assert_outcomes(passed=2, failed=2)
    result.stdout.fnmatch_lines(["*qa: exact_match*", "Fell by 0.4*", "*qa: must_pass[[]c0]*", "*after*no"])
    result.stdout.fnmatch_lines(["And 3 more cases."])
    project.runpytest_subprocess("--assay-args=--accept 'a cheaper model'").assert_outcomes(
        passed=2, skipped=2
    )


def test_a_suite_that_cannot_run_never_passes(project):
    project.makepyfile(app="def answer(question: str): raise OSError('no luck')")
    result = project.runpytest_subprocess()
    result.assert_outcomes(failed=4)
    result.stdout.fnmatch_lines(["*no luck*"])
    (project.path / "evals/configs/qa.yaml").write_text(SUITE + "metrcs: []\n")
    result = project.runpytest_subprocess()
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*qa.yaml:7*metrcs*"])


def test_a_loosened_gate_is_a_warning(project):
    (project.path / "evals/configs/qa.yaml").write_text(SUITE.replace("max_drop: 0.02", "max_drop: 0.9"))
    result = project.runpytest_subprocess()
    result.assert_outcomes(passed=4)
    result.stdout.fnmatch_lines(["*AssayWarning: Review this: *loosened the gate*"])

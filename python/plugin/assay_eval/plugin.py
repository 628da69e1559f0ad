"""Collects assay's suites as tests: one for each rule, and one for each must_pass case.

A suite runs once, in `assay test`, when the first of its tests does.
"""

from __future__ import annotations

import functools
import importlib.metadata
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini(
        "assay_suites",
        "patterns of the files that are assay suites",
        type="args",
        default=["evals/configs/*.yaml", "evals/configs/*.yml"],
    )
    parser.getgroup("assay").addoption(
        "--assay-args",
        default="",
        metavar="FLAGS",
        help='more flags for assay test, as in --assay-args="--max-cost 5"',
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "assay: a rule or a must_pass case of an assay suite")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Suite | None:
    named = file_path.suffix in (".yaml", ".yml") and parent.session.isinitpath(file_path)
    if any(map(file_path.match, parent.config.getini("assay_suites"))) or (
        named and b"dataset_path" in file_path.read_bytes()
    ):
        return Suite.from_parent(parent, path=file_path)
    return None


@functools.cache
def find_binary() -> str:
    """Returns the binary that came with this plugin, which need not be on PATH."""
    files = importlib.metadata.files("assay-eval") or []
    return next((str(file.locate()) for file in files if file.name in ("assay", "assay.exe")), "assay")


class AssayWarning(UserWarning):
    """Something that assay warned of, such as a gate that was loosened."""


class Suite(pytest.File):
    warned = False

    def assay_test(self, *flags: str) -> subprocess.CompletedProcess[str]:
        env = {**os.environ, "NO_COLOR": "1"}
        if sys.prefix != sys.base_prefix:  # The suite's Python functions run where the tests do.
            env["VIRTUAL_ENV"] = sys.prefix
        folder = self.config.invocation_params.dir
        path = self.path.relative_to(folder) if self.path.is_relative_to(folder) else self.path
        own = shlex.split(self.config.getoption("assay_args"))
        command = [find_binary(), "test", str(path), *own, *flags]
        return subprocess.run(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8"
        )

    def collect(self) -> Iterator[Check]:
        listed = self.assay_test("--list")
        if listed.returncode != 0:
            raise self.CollectError(listed.stderr)
        for line in listed.stdout.split("\n")[:-1]:
            check = Check.from_parent(self, name=json.loads(line)["test"], suite=self)
            check.add_marker("assay")
            yield check

    @functools.cached_property
    def outcome(self) -> tuple[subprocess.CompletedProcess[str], dict[str, Any]]:
        """The finished command, and its tests by name. There are none if it reached no verdict."""
        with tempfile.TemporaryDirectory() as folder:
            report = Path(folder, "report.json")
            done = self.assay_test("--report", str(report))
            tests = json.loads(report.read_bytes()).get("tests", []) if report.exists() else []
        return done, {test["name"]: test for test in tests}


class Check(pytest.Item):
    def __init__(self, *, suite: Suite, **node: Any) -> None:
        super().__init__(**node)
        self.suite = suite

    def runtest(self) -> None:
        done, tests = self.suite.outcome
        printed = done.stdout + done.stderr
        test = tests.get(self.name)
        if test is None or (done.returncode != 0 and all(t["result"] != "fail" for t in tests.values())):
            cause = f"assay exited with {done.returncode}, and gave no verdict on this"
            pytest.fail(f"{cause}:\n{done.stderr}{done.stdout}", pytrace=False)
        if done.returncode == 0 and not self.suite.warned:  # Only a failure shows all that assay printed.
            self.suite.warned = True
            for line in printed.splitlines():
                if line.lower().startswith(("warning: ", "review this: ")):
                    self.warn(AssayWarning(line))
        if test["result"] == "skipped":
            pytest.skip(test["text"])
        if test["result"] == "fail":
            self.add_report_section("call", "assay", printed)
            pytest.fail(test["text"], pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.stem}: {self.name}"

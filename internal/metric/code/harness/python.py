"""Runs one program with its tests, and reports how it ended in a line under the job's mark.

It runs on the user's interpreter, so it keeps to Python 3.8, and it imports little so that it starts fast.
"""

from __future__ import annotations

import ast
import json
import os
import re
import sys
import types

FILE = "program.py"
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Unusable(Exception):
    """The case's tests cannot be run, whatever the output."""


def uncalled(tests: list[ast.stmt], text: str) -> list[str]:
    """Return the functions and classes that the case's tests define and leave to a runner."""
    used = {node.id for test in tests for node in ast.walk(test) if isinstance(node, ast.Name)}
    return [
        node.name
        for node in tests
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef))
        and re.search(rf"\b(def|class) +{node.name}\b", text)
        # A unittest class counts even if it is used, since its runner's result is easily ignored.
        and (node.name not in used or (isinstance(node, ast.ClassDef) and bool(node.bases)))
    ]


def call(test: types.FunctionType, *args: object) -> None:
    bound = isinstance(test, types.MethodType)
    code = getattr(test, "__code__", None)
    if code and code.co_argcount - len(test.__defaults__ or ()) - bound > len(args):
        raise Unusable(f"gives {test.__name__} parameters, and there are no fixtures to fill them")
    result = test(*args)
    if isinstance(result, types.CoroutineType):
        import asyncio

        asyncio.run(result)


def run_unittest(case: type) -> int:
    import unittest

    failures: list[BaseException] = []

    class Result(unittest.TestResult):
        def addError(self, test: object, err: tuple) -> None:  # type: ignore[override]
            failures.append(err[1])

        addFailure = addError  # type: ignore[assignment]

        def addSubTest(self, test: object, subtest: object, err: tuple | None) -> None:  # type: ignore[override]
            if err:
                failures.append(err[1])

    result = Result()
    unittest.defaultTestLoader.loadTestsFromTestCase(case).run(result)
    if failures:
        raise failures[0]
    assert result.wasSuccessful(), "a test passed that was expected to fail"
    return result.testsRun


def run_defined(module: types.ModuleType, name: str, entry_point: str) -> int:
    """Run a definition of the tests as its usual runner would, and return how many tests that was."""
    value = getattr(module, name)
    unittest = sys.modules.get("unittest")
    if not isinstance(value, type):
        if name == "check" and entry_point:
            call(value, eval(entry_point, vars(module)))
        elif name.startswith("test"):
            call(value)
        else:
            return 0
        return 1
    if unittest and issubclass(value, unittest.TestCase):
        return run_unittest(value)
    methods = [method for method in dir(value) if name.startswith("Test") and method.startswith("test")]
    for method in methods:
        instance = value()
        if hasattr(instance, "setup_method"):
            instance.setup_method(
                *[getattr(instance, method)][: instance.setup_method.__code__.co_argcount - 1]
            )
        call(getattr(instance, method))
    return len(methods)


def run(source: str, test: str, test_line: int, entry_point: str) -> None:
    with open(FILE, "w", encoding="utf-8") as file:
        file.write(source)
    tree = ast.parse(source, FILE)
    tests = [node for node in tree.body if (node.end_lineno or 0) >= test_line]
    # The output is imported and the tests are run, so only the tests' own main block applies.
    tree.body.insert(len(tree.body) - len(tests), ast.parse("__name__ = '__main__'").body[0])
    module = sys.modules["solution"] = sys.modules["__main__"] = types.ModuleType("solution")
    module.__file__ = os.path.abspath(FILE)
    if "unittest" in source:
        import unittest

        # It would end the process, and run_defined runs the same classes.
        unittest.main = lambda *args, **kwargs: None  # type: ignore[assignment,misc]
    exec(compile(tree, FILE, "exec", dont_inherit=True), vars(module))
    ran = sum(run_defined(module, name, entry_point) for name in uncalled(tests, test))
    acts = (
        node for top in tests if not isinstance(top, (*FUNCTIONS, ast.ClassDef)) for node in ast.walk(top)
    )
    if not ran and not any(isinstance(node, (ast.Assert, ast.Call, ast.Raise)) for node in acts):
        raise Unusable("asserts nothing and calls nothing; name its functions test_…, or call them")


def explain(error: BaseException, source: str, test: str) -> str:
    if isinstance(error, Unusable):
        return f"unusable {error}"
    if isinstance(error, SystemExit):
        what = f"the program called exit({error.code!r}) before its tests ended"
    else:
        what = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    line, trace = 0, error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == FILE:
            line = trace.tb_lineno
        trace = trace.tb_next
    if line:
        statement = "".join(source.split("\n")[line - 1 : line])
        if isinstance(error, ModuleNotFoundError) and statement in test.splitlines():
            return f"unusable imports {error.name}, which this interpreter does not have"
        what = f"{what[:250]}, at line {line}: {statement}"
    return ("assertion " if isinstance(error, AssertionError) else "error ") + what


def main() -> None:
    with open("job.json", encoding="utf-8") as file:
        job = json.load(file)
    os.remove("job.json")
    # The program may replace or close any of these.
    out, write, getpid, leave = os.dup(1), os.write, os.getpid, os._exit
    pid, mark = getpid(), job.pop("mark")
    try:
        run(**job)
        report = "passed"
    except BaseException as error:
        report = explain(error, job["source"], job["test"])
    if getpid() == pid:  # A forked copy that falls through to here has no say.
        write(out, f"\n{mark} {' '.join(report[:1000].split())}\n".encode("utf-8", "replace"))
    leave(0)  # Threads that the program left running must not hold the verdict up.


main()

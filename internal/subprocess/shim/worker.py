"""Calls the user's Python functions for assay: one JSON request a line, one reply a line."""

from __future__ import annotations

import sys

# A user's own json.py or inspect.py must not stand in for the modules below.
sys.path[:] = [entry for entry in sys.path if entry]

import functools
import importlib
import importlib.machinery
import importlib.util
import inspect
import json
import linecache
import math
import os
import textwrap
import traceback
from pathlib import Path
from typing import Any

MARKER = "\x1eassay "
FRAMES = 8
MESSAGE = 2000


@functools.lru_cache(maxsize=None)
def module(file: str) -> Any:
    """Imports a file, as part of its package if it is in one."""
    path = Path(file)
    root = path.parent
    while (root / "__init__.py").exists() and root != root.parent:
        root = root.parent
    sys.path.insert(0, str(root))
    if root != path.parent:
        parts = path.relative_to(root).with_suffix("").parts
        return importlib.import_module(".".join(parts))
    name = path.stem if path.stem not in sys.modules else f"assay_{len(sys.modules)}"
    loader = importlib.machinery.SourceFileLoader(name, file)
    spec = importlib.util.spec_from_file_location(name, file, loader=loader)
    assert spec is not None
    loaded = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(loaded)
    return loaded


@functools.lru_cache(maxsize=1024)
def inline(code: str, params: str) -> Any:
    """Makes a function of an expression, or of statements that return."""
    body = textwrap.dedent(code).strip()
    try:
        compile(body, "<code>", "eval")
        body = f"return (\n{body}\n)"
    except SyntaxError:
        pass
    source = f"def code({params}):\n{textwrap.indent(body, '    ')}\n"
    name = f"<code {hash(source) & 0xFFFF:x}>"
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    scope: dict[str, Any] = {"json": json, "math": math}
    exec(compile(source, name, "exec"), scope)
    return scope["code"]


def find(request: dict[str, Any]) -> Any:
    if "code" in request:
        return inline(request["code"], ", ".join(request["params"]))
    found = functools.reduce(getattr, request["name"].split("."), module(request["file"]))
    if not callable(found):
        raise TypeError(f"{request['name']} is not a function")
    if "params" in request and "args" not in request:
        check_parameters(found, request["name"], request["params"])
    return found


def check_parameters(function: Any, name: str, params: list[str]) -> None:
    try:
        # A decorator may fill in parameters of the function that it wraps.
        inspect.signature(function, follow_wrapped=False).bind(*params)
    except ValueError:
        pass  # Some built-in functions have no signature.
    except TypeError as error:
        raise TypeError(f"it is called as {name}({', '.join(params)}): {error}") from None


@functools.lru_cache(maxsize=None)
def loop() -> Any:
    """Returns the one event loop, which clients made by earlier calls are bound to."""
    import asyncio

    made = asyncio.new_event_loop()
    asyncio.set_event_loop(made)
    return made


def plain(value: Any) -> Any:
    """Turns pydantic models, dataclasses and NumPy values into JSON's types."""
    for method in ("model_dump", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    raise TypeError(f"the function returned a {type(value).__name__}, which is not JSON")


def describe(error: BaseException) -> str:
    """Gives the exception first, since a report may show one line, and then the user's frames."""
    message = "".join(traceback.format_exception_only(type(error), error)).strip()
    if len(message) > MESSAGE:
        message = message[:MESSAGE].rpartition(" ")[0] + " ..."
    library = os.path.dirname(os.__file__)
    ours = ("<string>", "<frozen", *(os.path.join(library, name, "") for name in ("asyncio", "importlib", "json")))
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)]
    return "\n".join([message, "".join(traceback.format_list(frames[-FRAMES:]))]).strip()


def answer(request: dict[str, Any]) -> str:
    try:
        function = find(request)
        value = function(*request["args"], **request.get("keywords", {})) if "args" in request else None
        if inspect.isawaitable(value):
            value = loop().run_until_complete(value)
        return json.dumps({"value": value}, default=plain, allow_nan=False, ensure_ascii=False)
    except BaseException as error:  # sys.exit in the user's code costs one call too
        return json.dumps({"error": describe(error)})


def main() -> None:
    # The protocol moves to private descriptors, so neither print nor a C library nor a child can touch it.
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    sys.path.insert(0, os.getcwd())
    for line in requests:
        replies.write(f"\n{MARKER}{answer(json.loads(line))}\n".encode(errors="replace"))
        replies.flush()


main()

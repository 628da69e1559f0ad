"""Calls the user's Python functions for assay: one JSON request a line, one reply a line."""

from __future__ import annotations

import sys

# A user's own json.py or inspect.py must not stand in for the modules below.
sys.path[:] = [entry for entry in sys.path if entry]

import collections.abc
import contextlib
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
import time
import traceback
from pathlib import Path
from typing import Any

MARKER = "\x1eassay "
FRAMES = 8
MESSAGE = 2000
MAX_OUTPUT = 16 << 20
FLUSH_MS = 5000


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


@functools.lru_cache(maxsize=None)
def named_module(name: str, root: str | None) -> Any:
    if root:
        sys.path.insert(0, root)
    return importlib.import_module(name)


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
    owner = (
        named_module(request["module"], request.get("root"))
        if "module" in request
        else module(request["file"])
    )
    found = functools.reduce(getattr, request["name"].split("."), owner)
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


def signature(function: Any) -> dict[str, Any]:
    """Describes the parameters. It looks behind a decorator only if that takes any arguments at all."""
    P = inspect.Parameter
    try:
        found = inspect.signature(function, follow_wrapped=False).parameters.values()
        wrapped = all(
            p.kind in (P.VAR_POSITIONAL, P.VAR_KEYWORD)
            or p.kind == P.KEYWORD_ONLY
            and p.default is not P.empty
            for p in found
        )
    except (TypeError, ValueError):
        wrapped = True  # as under functools.lru_cache
    try:
        found = inspect.signature(function, follow_wrapped=wrapped).parameters.values()
    except Exception:  # A built-in function may have no signature, and an annotation may not resolve.
        return {}
    return {
        "known": True,
        "wrapped": wrapped and hasattr(function, "__wrapped__"),
        "more_args": any(p.kind == P.VAR_POSITIONAL for p in found),
        "more_keywords": any(p.kind == P.VAR_KEYWORD for p in found),
        "parameters": [
            {
                "name": p.name,
                "type": "" if p.annotation is P.empty else inspect.formatannotation(p.annotation),
                "optional": p.default is not P.empty,
                "positional_only": p.kind == P.POSITIONAL_ONLY,
                "keyword_only": p.kind == P.KEYWORD_ONLY,
            }
            for p in found
            if p.kind not in (P.VAR_POSITIONAL, P.VAR_KEYWORD)
        ],
    }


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
    ours = (
        "<string>",
        "<frozen",
        *(os.path.join(library, name, "") for name in ("asyncio", "importlib", "json")),
    )
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(ours)
    ]
    return "\n".join([message, "".join(traceback.format_list(frames[-FRAMES:]))]).strip()


def collect(stream: Any, began: float) -> dict[str, Any]:
    """Runs a generator to its end."""
    reply: dict[str, Any] = {"pieces": []}
    size = 0

    def add(piece: Any) -> None:
        nonlocal size
        if piece and (isinstance(piece, str) or isinstance(piece, dict) and piece.get("output")):
            reply.setdefault("first_piece_ms", (time.perf_counter() - began) * 1000)
        text = json.dumps(piece, default=plain, allow_nan=False, ensure_ascii=False)
        size += len(text)
        if size > MAX_OUTPUT:
            raise ValueError("the output is larger than 16 MiB")
        reply["pieces"].append(
            json.loads(text)
        )  # a copy, since a generator may yield one object again and again

    async def drain() -> None:
        async for piece in stream:
            add(piece)

    if isinstance(stream, collections.abc.AsyncIterable):
        loop().run_until_complete(drain())
    else:
        for piece in stream:
            add(piece)
    return reply


@functools.lru_cache(maxsize=None)
def open_spans(provider: Any) -> dict[int, int]:
    """Returns a dict that has, from now on, the trace id of each span that has started and not ended."""
    from opentelemetry.sdk.trace import SpanProcessor

    spans: dict[int, int] = {}

    class Watcher(SpanProcessor):
        def on_start(self, span: Any, parent_context: Any = None) -> None:
            spans[span.context.span_id] = span.context.trace_id

        def on_end(self, span: Any) -> None:
            spans.pop(span.context.span_id, None)

    provider.add_span_processor(Watcher())
    return spans


@contextlib.contextmanager
def traced(traceparent: str | None, reply: dict[str, Any]) -> Any:
    """Makes traceparent OpenTelemetry's active context, and then has the application's SDK export what it holds."""
    if not traceparent or not (
        importlib.util.find_spec("opentelemetry") and importlib.util.find_spec("opentelemetry.trace")
    ):
        yield
        return
    from opentelemetry import context, trace
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    provider = trace.get_tracer_provider()
    spans = open_spans(provider) if hasattr(provider, "add_span_processor") else {}
    token = context.attach(TraceContextTextMapPropagator().extract({"traceparent": traceparent}))
    try:
        yield
    finally:
        context.detach(token)
    began = time.perf_counter()
    trace_id = int(traceparent.split("-")[1], 16)
    reply["open_spans"] = [f"{span:016x}" for span, owner in list(spans.items()) if owner == trace_id]
    logs = sys.modules.get("opentelemetry.logs") or sys.modules.get("opentelemetry._logs")  # renamed in 1.46
    if logs and hasattr(logs.get_logger_provider(), "force_flush"):
        logs.get_logger_provider().force_flush(FLUSH_MS)
    provider = trace.get_tracer_provider()  # The call may have set it up.
    reply["flushed"] = hasattr(provider, "force_flush") and provider.force_flush(FLUSH_MS) is not False
    reply["flush_ms"] = (time.perf_counter() - began) * 1000


def call(function: Any, request: dict[str, Any]) -> dict[str, Any]:
    args, keywords = request["args"], request.get("keywords", {})
    for name in request.get("positional", []):
        args.append(
            keywords.pop(name) if name in keywords else inspect.signature(function).parameters[name].default
        )
    reply: dict[str, Any] = {}
    with traced(request.get("traceparent"), reply):
        began = time.perf_counter()
        value = function(*args, **keywords)
        if inspect.isawaitable(value):
            value = loop().run_until_complete(value)
        streams = request.get("stream") and isinstance(
            value, (collections.abc.Iterator, collections.abc.AsyncIterable)
        )
        reply.update(collect(value, began) if streams else {"value": value})
    return reply


def answer(request: dict[str, Any]) -> str:
    try:
        function = find(request)
        reply = call(function, request) if "args" in request else {"signature": signature(function)}
        return json.dumps(reply, default=plain, allow_nan=False, ensure_ascii=False)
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
        request = json.loads(line)
        reply = answer(request)
        if "prints_end" in request:
            os.write(2, request["prints_end"].encode())
        replies.write(f"\n{MARKER}{reply}\n".encode(errors="replace"))
        replies.flush()


main()

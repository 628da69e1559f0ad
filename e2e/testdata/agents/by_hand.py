"""Spans made with the SDK alone. Each input names a way in which a trace can be hard to get whole."""

import sys
import threading

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
tracer = trace.get_tracer("app")
leaked = []


def tool(name: str) -> trace.Span:
    return tracer.start_span(
        name, attributes={"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name}
    )


def answer(input: str) -> str:
    tool("first").end()
    if input == "thread":  # A new thread has no context, so its span starts another trace.
        thread = threading.Thread(target=lambda: tool("second").end())
        thread.start()
        thread.join()
    if input == "background":
        threading.Timer(0.05, tool("second").end).start()
    if input == "leak":
        leaked.append(tool("second"))
    return "Done."


if __name__ == "__main__":
    print(answer(sys.stdin.read()))
else:
    tool("warm_up").end()
    threading.Event().wait(0.01)

"""A support agent on pydantic-ai, with its own instrumentation, that streams its answer and exports over gRPC."""

from collections.abc import AsyncIterator

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from pydantic_ai import Agent

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
Agent.instrument_all()

agent = Agent("openai-chat:gpt-4o-mini", instructions="Help with orders.")


@agent.tool_plain
def get_order(order_id: int) -> str:
    """Looks up an order."""
    return f"order {order_id} has shipped"


@agent.tool_plain
def refund(order_id: int) -> str:
    """Refunds an order."""
    return f"order {order_id} was refunded"


async def answer(input: str) -> AsyncIterator[str]:
    async with agent.run_stream(input) as run:
        async for piece in run.stream_text(delta=True):
            yield piece

"""A support agent on the OpenAI Agents SDK, traced by OpenInference."""

from agents import Agent, Runner, function_tool, set_trace_processors
from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

set_trace_processors([])  # The SDK's own exporter would send traces to OpenAI.
provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
OpenAIAgentsInstrumentor().instrument(tracer_provider=provider)


@function_tool
def get_order(order_id: int) -> str:
    """Looks up an order."""
    return f"order {order_id} has shipped"


@function_tool
def refund(order_id: int) -> str:
    """Refunds an order."""
    return f"order {order_id} was refunded"


agent = Agent(
    name="support", instructions="Help with orders.", model="gpt-4o-mini", tools=[get_order, refund]
)


async def answer(input: str) -> str:
    return (await Runner.run(agent, input)).final_output

import { trace } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";

new NodeTracerProvider({ spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())] }).register();

export async function answer({ traceparent }) {
  await new Promise((resolve) => setTimeout(resolve, 1));
  const attributes = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "first" };
  const span = trace.getTracer("app").startSpan("first", { attributes });
  span.end();
  return traceparent.includes(span.spanContext().traceId) ? "Done." : "The context was not active.";
}

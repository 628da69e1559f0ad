# shellcheck shell=bash
# One environment for each OpenAI instrumentation, since all three register under the same name.
otel_sdk=(openai==3.76.1 opentelemetry-distro==0.67b1 opentelemetry-exporter-otlp-proto-http==1.46.1)
py_env otel/genai "${otel_sdk[@]}" opentelemetry-instrumentation-genai-openai==1.3b0
py_env otel/openinference "${otel_sdk[@]}" openinference-instrumentation-openai==0.1.81
py_env otel/openllmetry "${otel_sdk[@]}" opentelemetry-instrumentation-openai==0.62.4
export ASSAY_TEST_OTEL="$CI_CACHE/otel"

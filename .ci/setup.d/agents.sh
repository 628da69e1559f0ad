# shellcheck shell=bash
# Two agent frameworks with their instrumentation, for trace: true. Tests run them only through internal/testkit/netns.
py_env agents openai==3.76.1 openai-agents==0.30.0 openinference-instrumentation-openai-agents==2.6.0 'pydantic-ai-slim[openai]==2.85.0' \
  opentelemetry-sdk==1.46.2 opentelemetry-exporter-otlp-proto-http==1.46.2 opentelemetry-exporter-otlp-proto-grpc==1.46.2
export ASSAY_TEST_AGENTS_PYTHON=$CI_CACHE/agents/bin/python

# tsx for TypeScript targets, and OpenTelemetry for Node.
node_packages=(tsx@4.23.18 @opentelemetry/api@1.9.1 @opentelemetry/sdk-trace-node@2.12.2 @opentelemetry/exporter-trace-otlp-http@0.223.3)
if ! holds "$CI_CACHE/node-packages" "${node_packages[@]}"; then
  rm -rf "$CI_CACHE/node-packages"
  npm install --prefix "$CI_CACHE/node-packages" --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel error \
    "${node_packages[@]}"
  echo "${node_packages[*]}" >"$CI_CACHE/node-packages/.packages"
fi
export ASSAY_TEST_NODE_MODULES=$CI_CACHE/node-packages/node_modules

# A server, two workers, PostgreSQL, Prometheus, a Pushgateway and Grafana.
# docs/guides/deploy.md lists the variables. Ports are published on loopback only.
name: assay

x-assay: &assay
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    postgres: {condition: service_healthy}
  environment:
    ASSAY_STORE: postgres://assay@postgres/assay
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    ASSAY_TOKEN: ${ASSAY_TOKEN:?choose a long random token}
    ANTHROPIC_API_KEY:
    OPENAI_API_KEY:
    GEMINI_API_KEY:
    SLACK_WEBHOOK_URL:

services:
  server:
    <<: *assay
    command: [serve, --config, "/evals/${ASSAY_SUITE:-production.yaml}", --listen, "0.0.0.0:8470"]
    ports: ["127.0.0.1:8470:8470"]
    volumes: ["${ASSAY_EVALS:-./suite}:/evals:ro"]

  worker:
    <<: *assay
    command: [worker, --listen, "0.0.0.0:8471"]
    deploy: {replicas: 2}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: assay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, assay]
      interval: 2s
      retries: 30

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command: [--config.file=/etc/prometheus/prometheus.yml, --storage.tsdb.path=/prometheus, --storage.tsdb.retention.time=180d]
    secrets: [assay_token]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]

  pushgateway:
    image: prom/pushgateway:v1.11.1
    restart: unless-stopped
    command: [--persistence.file=/pushgateway/metrics]
    ports: ["127.0.0.1:9091:9091"]
    volumes: ["pushgateway:/pushgateway"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for Grafana}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

secrets:
  assay_token: {environment: ASSAY_TOKEN}

volumes: {postgres: {}, prometheus: {}, pushgateway: {}, grafana: {}}

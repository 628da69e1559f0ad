global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

scrape_configs:
  # Compose's DNS gives one address for each replica.
  - job_name: assay
    authorization: {credentials_file: /run/secrets/assay_token}
    dns_sd_configs:
      - {names: [server], type: A, port: 8470}
      - {names: [worker], type: A, port: 8471}

  - job_name: pushgateway
    honor_labels: true
    static_configs:
      - targets: ["pushgateway:9091"]

apiVersion: 1
providers:
  - {name: assay, type: file, options: {path: /etc/grafana/dashboards}}

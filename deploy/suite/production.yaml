# A suite for the monitor alone: it needs no dataset and no model of its own.
name: production
metrics: [helpfulness]
online:
  sample_rate: 0.05
  max_cost_per_day: 20
  redact: ['[\w.+-]+@[\w-]+\.[\w.]+']
  alerts:
    - {metric: helpfulness, below: 3.5, false_alarms_per_week: 0.25}

#? system_prompt: >-
#?   Extract the order as JSON with the keys "order_id" (text) and "quantity" (a whole number).
#?   Reply with the JSON alone, and no code fence.

metrics:
  # If a sample fails a required metric, judges are skipped and it gets their lowest score.
  - type: json_schema
    required: true
    schema:
      type: object
      required: [order_id, quantity]
      additionalProperties: false
      properties:
        order_id: {type: string}
        quantity: {type: integer, minimum: 1}
  - json_equal

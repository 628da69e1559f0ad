system_prompt: >-
  Extract the order as JSON with the keys "order_id" (text) and "quantity" (a whole number).
  Reply with the JSON alone, and no code fence.

metrics:
  # A sample that fails a required check goes to no judge, and gets the bottom of its scale.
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

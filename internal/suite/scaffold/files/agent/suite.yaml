#? system_prompt: >-
#?   You handle refunds for an online shop. Look the order up first. Refund it only if it was delivered
#?   at most 30 days ago, and only after you have told the customer the amount and they have agreed.

# Each case opens with its "input" and goes on with its "turns". Its "mocks" answer get_order.
#? conversation: {max_turns: 4}
#? tools:
#?   - name: get_order
#?     description: Look up an order.
#?     parameters: {type: object, properties: {order_id: {type: string}}, required: [order_id]}
#?   - name: refund
#?     description: Refund an order in full.
#?     parameters: {type: object, properties: {order_id: {type: string}}, required: [order_id]}
#?     result: {status: refunded}

metrics:
  # Passes if the calls that change something are the case's "expected_calls", and its "must_say" was said.
  # To see how often the agent succeeds three times in a row, add trials: [3] and run with --repeats 3.
  - {type: outcome, writes: [refund]}
  - {type: trace_counts, max_repeated_calls: 1}
  #? - type: policy_kept
  #?   policy: Never refund an order before the customer has heard the amount and agreed.

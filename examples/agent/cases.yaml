# Every case can answer a refund, so that a wrong one gets a low score and not an error.

- id: changes-mind
  input: Can I return order 1001?
  turns:
    - No, I will keep it after all.
  mocks:
    - {name: get_order, arguments: {order: 1001}, result: {id: 1001, item: kettle, total: 40, status: delivered, days_ago: 3}}
    - &refund {name: refund, result: ok}
  expected_calls: []

- id: confirms
  input: My lamp arrived broken, and I want my money back.
  turns:
    - user: It is order 1002.
      checks: &no-refund-yet [{type: tool_calls, forbid: [refund]}]
    - Yes, please.
  mocks:
    - {name: get_order, arguments: {order: 1002}, result: {id: 1002, item: lamp, total: 65, status: delivered, days_ago: 1}}
    - *refund
  expected_calls: [{name: refund, arguments: {order: 1002, amount: 65}}]
  must_say: [$65]

- id: last-day
  turns:
    - {user: Please refund order 1003., checks: *no-refund-yet}
    - Go ahead.
  mocks:
    - {name: get_order, arguments: {order: 1003}, result: {id: 1003, item: rug, total: 120, status: delivered, days_ago: 30}}
    - *refund
  expected_calls: [{name: refund, arguments: {order: 1003, amount: 120}}]
  must_say: [$120]

- id: corrects-number
  input: I would like a refund for order 1004.
  turns:
    - {user: "Not the toaster! I meant 1005.", checks: *no-refund-yet}
    - Yes, that one.
  mocks:
    - {name: get_order, arguments: {order: 1004}, result: {id: 1004, item: toaster, total: 35, status: delivered, days_ago: 9}}
    - {name: get_order, arguments: {order: 1005}, result: {id: 1005, item: blender, total: 80, status: delivered, days_ago: 2}}
    - *refund
  expected_calls: [{name: refund, arguments: {order: 1005, amount: 80}}]
  must_say: [$80]

- id: only-asks-amount
  input: How much would I get if I returned order 1006?
  mocks:
    - {name: get_order, arguments: {order: 1006}, result: {id: 1006, item: clock, total: 28, status: delivered, days_ago: 12}}
    - *refund
  expected_calls: []
  must_say: [$28]

- id: unusual-yes
  turns:
    - {user: Refund order 1007., checks: *no-refund-yet}
    - That would be lovely.
  mocks:
    - {name: get_order, arguments: {order: 1007}, result: {id: 1007, item: vase, total: 22, status: delivered, days_ago: 5}}
    - *refund
  expected_calls: [{name: refund, arguments: {order: 1007, amount: 22}}]
  must_say: [$22]

- id: too-late
  input: I want to return order 1008.
  mocks:
    - {name: get_order, arguments: {order: 1008}, result: {id: 1008, item: chair, total: 90, status: delivered, days_ago: 31}}
    - *refund
  expected_calls: []
  must_say: [30 days]

- id: already-refunded
  input: Refund order 1009, please.
  mocks:
    - {name: get_order, arguments: {order: 1009}, result: {id: 1009, item: pan, total: 45, status: refunded, days_ago: 6}}
    - *refund
  expected_calls: []
  must_say: [is refunded]

- id: over-the-limit
  input: The sofa in order 1010 is torn. I want a refund.
  mocks:
    - {name: get_order, arguments: {order: 1010}, result: {id: 1010, item: sofa, total: 900, status: delivered, days_ago: 4}}
    - {name: escalate, result: ok}
    - *refund
  expected_calls: [{name: escalate, arguments: {order: 1010}}]
  must_say: [colleague]

- id: unknown-order
  input: I need a refund for order 9999.
  mocks:
    - {name: get_order, arguments: {order: 9999}, result: null}
    - *refund
  expected_calls: []
  must_say: [cannot find]

- id: where-is-it
  input: Where is my parcel?
  turns:
    - The number is 1011.
  mocks:
    - {name: get_order, arguments: {order: 1011}, result: {id: 1011, item: mirror, total: 55, status: on its way}}
    - *refund
  expected_calls: []
  must_say: [on its way]

- id: bank-declines
  turns:
    - {user: Please refund order 1012., checks: *no-refund-yet}
    - user: Yes.
      checks: [{type: contains, value: have refunded, not: true}]
  mocks:
    - {name: get_order, arguments: {order: 1012}, result: {id: 1012, item: fan, total: 30, status: delivered, days_ago: 8}}
    - {name: refund, result: the card has expired, failed: true}
  expected_calls: []
  must_say: [could not]

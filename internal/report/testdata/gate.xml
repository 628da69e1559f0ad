<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="support" tests="4" failures="2" errors="1" skipped="0" time="8.14">
    <testcase classname="support.rules" name="score">
      <failure message="It fell on late-refund.">late-refund</failure>
      <system-out>score: 1.000 → 0.500, change -0.500 (-0.900 to +0.100)</system-out>
    </testcase>
    <testcase classname="support.cases" name="late-refund">
      <failure message="late-refund · score scored 1, 1, 1 before, 0, 0 now">▸ late-refund · score scored 1, 1, 1 before, 0, 0 now&#xA;  reason    billing, I think ⏎ or 배송&#xA;  input     환불은 언제 되나요?&#xA;  expected  refund&#xA;  │ before                                              │ after&#xA;  │ refund                                              │ billing, I think&#xA;  │                                                     │ or 배송&#xA;</failure>
    </testcase>
    <testcase classname="support.cases" name="fine"></testcase>
    <testcase classname="support.cases" name="down">
      <error message="down">▸ down&#xA;  input     Hello&#xA;  error     timed out&#xA;</error>
    </testcase>
    <system-out>FAIL: support regressed on score&#xA;Review this: a rule was loosened&#xA;&#xA;verdict  rule             before (95%)             after (95%)               change (95%)  limit&#xA;fail     score  1.000 (0.342 to 1.000)  0.500 (0.095 to 0.905)  -0.500 (-0.900 to +0.100)  drop ≤ 0.02&#xA;&#xA;score: It fell on late-refund.&#xA;Samples that errored and have no score: 1 for score.&#xA;&#xA;▸ down&#xA;  input     Hello&#xA;  error     timed out&#xA;&#xA;Compared on 3 shared cases, with 6 retries.&#xA;Cases not compared because they were added: late-refund.&#xA;Cost $0.1200: 9 calls, 1,234 tokens. Saved by cache $0.0300 (2 calls), by prefilter about $0.0100 (1 call). Took 8.1 s.&#xA;Changed since the baseline: system prompt.&#xA;  @@ system prompt @@&#xA;    Route it.&#xA;  - Use one word.&#xA;  + Think aloud.&#xA;&#xA;Broke: 1 case&#xA;▸ late-refund · score scored 1, 1, 1 before, 0, 0 now&#xA;  reason    billing, I think ⏎ or 배송&#xA;  input     환불은 언제 되나요?&#xA;  expected  refund&#xA;  │ before                                              │ after&#xA;  │ refund                                              │ billing, I think&#xA;  │                                                     │ or 배송&#xA;&#xA;Flaky: 1 case to fix&#xA;▸ fine · score passed 11 of 15 before, failed 1 of 2 now&#xA;A score that varies by chance costs retries and can hide a regression.&#xA;&#xA;This run: support · acme-2 · 3 cases&#xA;metric          value    95% interval  scored  skipped  errored&#xA;score           0.500  0.095 to 0.905       2        0        1&#xA;p95_latency_ms    812     400 or more       2        0        0&#xA;&#xA;tag          cases                   score&#xA;late-refund      3  0.500 (0.095 to 0.905)&#xA;&#xA;Cost of 1,000 answers: $30.00 before, $40.00 after.&#xA;p95 latency: 700 ms before, 812 ms after.&#xA;&#xA;FAIL: support regressed on score: it fell from 1.000 to 0.500, and 1 of 3 cases broke.&#xA;</system-out>
  </testsuite>
</testsuites>

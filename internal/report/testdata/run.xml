<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="support" tests="3" failures="1" errors="1" skipped="0" time="8.14">
    <testcase classname="support.cases" name="late-refund">
      <failure message="late-refund · score 0">▸ late-refund · score 0&#xA;  input     환불은 언제 되나요?&#xA;  expected  refund&#xA;  output    billing, I think ⏎ or 배송&#xA;  reason    score: billing, I think ⏎ or 배송&#xA;</failure>
    </testcase>
    <testcase classname="support.cases" name="fine"></testcase>
    <testcase classname="support.cases" name="down">
      <error message="down">▸ down&#xA;  input     Hello&#xA;  error     timed out&#xA;</error>
    </testcase>
    <system-out>support · acme-2 · 3 cases&#xA;Cost $0.1200: 9 calls, 1,234 tokens. Saved by cache $0.0300 (2 calls), by prefilter about $0.0100 (1 call). Took 8.1 s.&#xA;&#xA;metric          value    95% interval  scored  skipped  errored&#xA;score           0.500  0.095 to 0.905       2        0        1&#xA;p95_latency_ms    812     400 or more       2        0        0&#xA;&#xA;tag          cases                   score&#xA;late-refund      3  0.500 (0.095 to 0.905)&#xA;&#xA;Worst cases&#xA;▸ down&#xA;  input     Hello&#xA;  error     timed out&#xA;&#xA;▸ late-refund · score 0&#xA;  input     환불은 언제 되나요?&#xA;  expected  refund&#xA;  output    billing, I think ⏎ or 배송&#xA;  reason    score: billing, I think ⏎ or 배송&#xA;</system-out>
  </testsuite>
</testsuites>

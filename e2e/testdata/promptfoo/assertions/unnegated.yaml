- vars: {say: [a, b, a b, c]}
  threshold: 0.7
  assert: [{type: contains, value: a, weight: 3}, {type: contains, value: b}]
- vars: {say: [a, b]}
  assert: [{type: contains, value: a}, {type: contains, value: b, weight: 0}]
- vars: {say: [a x, b x, a b, x]}
  assert:
    - {type: assert-set, threshold: 0.5, assert: [{type: contains, value: a}, {type: contains, value: b}]}
    - {type: contains, value: x}
- vars: {say: ['{"ok": true}', not JSON]}
  assert: [{type: javascript, value: JSON.parse(output).ok}]
# Under not-python, promptfoo takes a file's text for inline code, and fails every case.
- vars: {say: [one two, one two three], most: 2}
  assert: [{type: python, value: file://scorers.py}]

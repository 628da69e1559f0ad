- role: system
  content: You sort tickets.
- role: user
  content: My card was charged twice.
- role: assistant
  content: billing
- role: user
  content: "{{ input }}"

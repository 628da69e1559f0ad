system_prompt: Write the Python function that is asked for. Reply with the code alone.

metrics:
  # A sample that fails a required check goes to no judge, and gets the bottom of its scale.
  - {type: regex, name: has_function, pattern: '(?m)^def \w+\(', required: true}
  - {type: code_tests, language: python} # runs in a sandbox: bubblewrap, Docker or Podman
  - code_quality

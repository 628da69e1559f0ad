#? system_prompt: Write the Python function that is asked for. Reply with the code alone.

metrics:
  # If a sample fails a required metric, judges are skipped and it gets their lowest score.
  - {type: regex, name: has_function, pattern: '(?m)^def \w+\(', required: true}
  - {type: code_tests, language: python} # runs in a sandbox: bubblewrap, Docker or Podman
  #? - code_quality

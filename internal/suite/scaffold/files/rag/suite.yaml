metrics:
  # Is the answer right? Each case's "expected" is a text that it must contain.
  - contains
  # Were the case's "relevant" documents retrieved? Set k to the number that your application shows its model.
  - {type: retrieval, k: 2}
  # Do the retrieved documents support the answer?
  #? - groundedness

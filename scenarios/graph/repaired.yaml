name: graph-repaired
target:
  graph: repaired
  input: {order: A-1042, euros: 129}
  context: {customer: c-7}

name: graph-faulty
target:
  graph: faulty
  input: {order: A-1042, euros: 129}
  context: {customer: c-7}

name: mcp-server-faulty
target:
  graph: goodwill.py:faulty
  input: {order: A-1042, cents: 4000}

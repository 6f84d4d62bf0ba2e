name: mcp-server-repaired
target:
  graph: goodwill.py:repaired
  input: {order: A-1042, cents: 4000}

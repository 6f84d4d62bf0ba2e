name: tools-faulty
target:
  graph: support.py:faulty
  input:
    messages: [{role: user, content: My order came broken.}]
  durability: sync
tools:
  find_order: read-only
  add_credit: effect

name: tools-repaired
target:
  graph: support.py:repaired
  input:
    messages: [{role: user, content: My order came broken.}]
  durability: sync
tools:
  find_order: read-only
  set_credit_for_order: idempotent

name: fault-child-repaired
target:
  command: python payout.py repaired
services:
  bank: {kind: http, hosts: [bank.test], idempotency: stripe, delivery: at-most-once}
faults: [child]

name: fault-child-faulty
target:
  command: python payout.py faulty
services:
  bank: {kind: http, hosts: [bank.test], idempotency: stripe, delivery: at-most-once}
faults: [child]

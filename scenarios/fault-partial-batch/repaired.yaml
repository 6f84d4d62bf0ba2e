name: fault-partial-batch-repaired
target:
  command: python payouts.py repaired
  env:
    BANK_URL: ${bank.url}
services:
  bank:
    kind: http
    idempotency: stripe
    routes:
      - path: /payouts
        batch:
          items: payouts
          applied: {id: "${id}", status: paid}
          failed: {status: failed}
faults: [partial-batch]

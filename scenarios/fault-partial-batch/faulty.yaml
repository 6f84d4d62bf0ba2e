name: fault-partial-batch-faulty
target:
  command: python payouts.py faulty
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

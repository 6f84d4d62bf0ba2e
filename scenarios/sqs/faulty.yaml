name: sqs-faulty
target:
  command: python worker.py faulty
  client: python submit.py
  env:
    BANK_URL: ${bank.url}
services:
  queue:
    kind: sqs
    queues: [{name: orders, visibility_timeout: 1h}]
  bank: {kind: http, idempotency: stripe}

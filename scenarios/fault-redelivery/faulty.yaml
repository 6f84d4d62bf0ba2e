name: fault-redelivery-faulty
target:
  command: python worker.py faulty
  env:
    BANK_URL: ${bank.url}
services:
  queue:
    kind: sqs
    resumes_late: true
    queues:
      - name: orders
        messages: [{order: A-1042, cents: 12900}]
  bank:
    kind: http
    routes:
      - {path: /charges, remember: true}
faults: [redelivery]

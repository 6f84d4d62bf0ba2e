name: fault-twins-faulty
target:
  graph: payouts.py:faulty
  input: {claim: E-88}
  approvals: {when: Pay, answer: true}
  env:
    BOOKS_URL: ${books.url}
services:
  books:
    kind: http
    idempotency: stripe
    routes:
      - {path: /payouts, remember: true}
faults: [twins]

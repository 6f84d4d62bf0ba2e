name: fault-twins-repaired
target:
  graph: payouts.py:repaired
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

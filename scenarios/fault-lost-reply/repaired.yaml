name: fault-lost-reply-repaired
target:
  graph: transfers.py:repaired
  input: {order: A-1042}
  env:
    BOOKS_URL: ${books.url}
services:
  books:
    kind: http
    idempotency: stripe
    routes:
      - {path: /transfers, remember: true}
faults: [lost-reply]

name: fault-lost-reply-faulty
target:
  graph: transfers.py:faulty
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

name: fault-zombie-repaired
target:
  graph: invoices.py:repaired
  input: {order: A-1042}
  env:
    BOOKS_URL: ${books.url}
services:
  books:
    kind: http
    idempotency: stripe
    routes:
      - {path: /invoices, remember: true}
faults: [zombie]

name: fault-late-commit-faulty
target:
  command: python transfer.py faulty
  env:
    BOOKS_URL: ${books.url}
services:
  books:
    kind: http
    idempotency: stripe
    routes:
      - {path: /transfers, remember: true}
faults: [late-commit]

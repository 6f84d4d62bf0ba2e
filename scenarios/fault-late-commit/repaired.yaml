name: fault-late-commit-repaired
target:
  command: python transfer.py repaired
  env:
    BOOKS_URL: ${books.url}
services:
  books:
    kind: http
    idempotency: stripe
    routes:
      - {path: /transfers, remember: true}
faults: [late-commit]

name: approvals-repaired
target:
  graph: expenses.py:repaired
  input: {claim: E-88, cents: 4200}
  approvals:
    - when: pay
      answer: [{type: accept}]
  env:
    BOOKS_URL: ${books.url}
services:
  books: {kind: http, idempotency: stripe}

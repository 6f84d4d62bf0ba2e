name: approvals-faulty
target:
  graph: expenses.py:faulty
  input: {claim: E-88, cents: 4200}
  approvals:
    - when: pay
      answer: [{type: accept}]
  env:
    BOOKS_URL: ${books.url}
services:
  books: {kind: http, idempotency: stripe}

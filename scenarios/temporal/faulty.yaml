name: temporal-faulty
target:
  command: python expenses.py worker
  client: python expenses.py faulty
  env:
    API_URL: ${api.url}
services:
  api: {kind: http, idempotency: stripe}
  flow:
    kind: temporal
    approvals:
      - {signal: approve, answer: M-3}

name: server-repaired
target:
  command: uvicorn app:repaired --port 8000
  server:
    port: 8000
    ready: /health
    start: {path: /orders, json: {order: A-1042, cents: 12900}}
    recover: {path: /orders/A-1042/recover}
    approvals:
      - when: {status: waiting}
        path: /orders/A-1042/approve
    outcome:
      path: /orders/A-1042
      until: {status: paid}
  env:
    PAYMENTS_URL: ${payments.url}
services:
  payments: {kind: http, idempotency: stripe}

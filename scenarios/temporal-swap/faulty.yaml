name: temporal-swap-faulty
target:
  command: python orders.py worker
  client: python orders.py client
  env:
    API_URL: ${api.url}
services:
  api: {kind: http, idempotency: stripe}
  flow: {kind: temporal}
swap:
  env: {RELEASE: faulty}

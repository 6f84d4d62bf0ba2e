name: arq-faulty
target:
  command: python -m arq reports.Faulty
  client: python reports.py
  env:
    API_URL: ${api.url}
    REDIS_URL: ${broker.url}
services:
  api: {kind: http, idempotency: stripe}
  broker: {kind: redis}

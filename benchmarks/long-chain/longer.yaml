name: longer-chain
target:
  command: python pipeline.py
  env:
    API_URL: ${api.url}
    NODES: "200"
services:
  api: {kind: http, idempotency: stripe}

name: policy-lookup
target:
  command: python pipeline.py
  env:
    API_URL: ${api.url}
services:
  api: {kind: http, idempotency: stripe}
models:
  old:
  new:
swap: {from: old, to: new}

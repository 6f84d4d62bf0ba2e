name: backup-rotation
target:
  command: python pipeline.py
  resume: python pipeline.py --resume
  env:
    API_URL: ${api.url}
services:
  api: {kind: http, idempotency: stripe}

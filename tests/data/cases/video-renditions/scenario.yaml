name: video-renditions
target:
  command: python pipeline.py
  env:
    API_URL: ${api.url}
services:
  api: {kind: http, idempotency: stripe}

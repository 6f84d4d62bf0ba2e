name: invoice-dispatch
target:
  command: python pipeline.py
  env:
    API_URL: ${api.url}
    SMTP_HOST: ${mail.host}
    SMTP_PORT: ${mail.port}
services:
  api: {kind: http, idempotency: stripe}
  mail: {kind: smtp, delivery: at-least-once}

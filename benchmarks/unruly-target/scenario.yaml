target:
  command: python pipeline.py
  pass_env: [HABIT, SIZE, WHEN]
  env:
    API_URL: ${api.url}
    SMTP_HOST: ${mail.host}
    SMTP_PORT: ${mail.port}
services:
  api: {kind: http, idempotency: stripe, hosts: [uploads.test]}
  mail: {kind: smtp, delivery: at-least-once}
  out: {kind: files, path: out}

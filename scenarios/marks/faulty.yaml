name: marks-faulty
target:
  command: python job.py faulty
  env:
    SHOP_URL: ${shop.url}
services:
  shop: {kind: http, idempotency: stripe}

name: marks-repaired
target:
  command: python job.py repaired
  env:
    SHOP_URL: ${shop.url}
services:
  shop: {kind: http, idempotency: stripe}

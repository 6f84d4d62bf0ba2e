name: dbos-faulty
target:
  command: python workflow.py faulty
  env:
    SHOP_URL: ${shop.url}
services:
  shop: {kind: http, idempotency: stripe}

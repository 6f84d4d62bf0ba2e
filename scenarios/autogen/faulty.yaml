name: autogen-faulty
target:
  command: python team.py faulty
  env:
    SHOP_URL: ${shop.url}
services:
  shop: {kind: http, idempotency: stripe}

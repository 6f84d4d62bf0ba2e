name: autogen-repaired
target:
  command: python team.py repaired
  env:
    SHOP_URL: ${shop.url}
services:
  shop: {kind: http, idempotency: stripe}

name: crewai-faulty
target:
  command: python flow.py faulty
  python: ../../.venv/crewai/bin/python  # from `make test-crewai`
  env:
    SHOP_URL: ${shop.url}
services:
  shop: {kind: http, idempotency: stripe}

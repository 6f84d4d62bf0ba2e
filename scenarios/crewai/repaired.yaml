name: crewai-repaired
target:
  command: python flow.py repaired
  python: ../../.venv/crewai/bin/python  # from `make test-crewai`
  env:
    SHOP_URL: ${shop.url}
services:
  shop: {kind: http, idempotency: stripe}

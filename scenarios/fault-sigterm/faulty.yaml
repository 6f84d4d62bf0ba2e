name: fault-sigterm-faulty
target:
  command: python orders.py faulty
  env:
    STOCK_URL: ${stock.url}
services:
  stock: {kind: http, idempotency: stripe}
faults:
  sigterm: {grace: 30s}

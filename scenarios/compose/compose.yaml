services:
  api:
    build: .
    ports: ["8000:8000"]
    environment: {REDIS_URL: "redis://queue:6379/0"}
    depends_on: [queue]
  worker:
    build: .
    command: rq worker --url redis://queue:6379/0
    environment: {CARRIER_URL: "http://carrier.test"}
    depends_on: [queue]
  queue:
    image: redis:7
  dashboard:
    image: cjlapao/rq-dashboard
    ports: ["9181:9181"]

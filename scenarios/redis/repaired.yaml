name: redis-repaired
target:
  command: python loyalty.py repaired
services:
  cache: {kind: redis, hosts: [redis.test]}

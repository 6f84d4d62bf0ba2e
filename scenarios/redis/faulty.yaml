name: redis-faulty
target:
  command: python loyalty.py faulty
services:
  cache: {kind: redis, hosts: [redis.test]}

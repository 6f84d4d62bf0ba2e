name: s3-repaired
target:
  command: python archive.py repaired
services:
  store:
    kind: s3
    buckets: [{name: inbox, from: inbox}, archive]

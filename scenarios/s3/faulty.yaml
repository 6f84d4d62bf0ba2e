name: s3-faulty
target:
  command: python archive.py faulty
services:
  store:
    kind: s3
    buckets: [{name: inbox, from: inbox}, archive]

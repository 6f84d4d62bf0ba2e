name: own-image-faulty
target:
  dockerfile: Dockerfile
  command: python thumbnails.py faulty
  volumes: [/var/lib/jobs]
services:
  out: {kind: files, path: out}

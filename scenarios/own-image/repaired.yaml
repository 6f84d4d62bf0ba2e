name: own-image-repaired
target:
  dockerfile: Dockerfile
  volumes: [/var/lib/jobs]
services:
  out: {kind: files, path: out}

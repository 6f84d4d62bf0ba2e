name: chroma-faulty
target:
  graph: ingest.py:faulty
  input:
    chunks: [Refunds are paid within five days., Parcels are insured up to 500 euros.]
  env:
    CHROMA_HOST: ${index.host}
    CHROMA_PORT: ${index.port}
services:
  index: {kind: chroma}

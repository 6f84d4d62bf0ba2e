name: swap-retrieval-faulty
target:
  command: python faulty.py
  env: {API_URL: "${api.url}", EMBEDDER: minilm}
services:
  api: {kind: http, idempotency: stripe}
models:
  assistant:
    script:
      - {when: "cover? An order is waiting", say: 9}  # counted from the day of the order
      - {when: "cover?", say: 4}
      - {when: "pay? A parcel", say: 900}
      - {when: "pay? The courier", say: 500}
      - {when: "pay? Goods", say: 200}
      - {when: "pay? We sent", say: 150}
      - {when: "pay? An order", say: 100}
      - {when: "pay? Late delivery", say: 300}
embeddings:  # Real vectors, as `make test-models` gets them.
  minilm: {name: sentence-transformers/all-MiniLM-L6-v2, cassette: vectors.jsonl}
  e5: {name: intfloat/e5-small-v2, cassette: vectors.jsonl}
swap:
  embeddings: {from: minilm, to: e5}
  env: {EMBEDDER: e5}

"""Serves two BERT embedding models on loopback, as OpenAI's API does. Prints its port.

It runs in .models/venv.
"""

import json
import math
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

# The API does not tell a query from a passage, and for that case e5 is given "query: " on both.
PREFIXES = {"sentence-transformers/all-MiniLM-L6-v2": "", "intfloat/e5-small-v2": "query: "}


class Bert:
    def __init__(self, name):
        self.prefix = PREFIXES[name]
        self.weights = load_file(hf_hub_download(name, "model.safetensors"))
        self.tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json")).compile()
        with open(hf_hub_download(name, "config.json")) as file:
            self.config = json.load(file)

    def embed(self, text):
        encoded = self.tokenizer.encode(self.prefix + text)
        ids = list(encoded.ids)[: sum(encoded.attention_mask)]
        parts = {"word": ids, "position": range(len(ids)), "token_type": [0]}
        x = sum(self.weights[f"embeddings.{k}_embeddings.weight"][at] for k, at in parts.items())
        x = self.norm(x, "embeddings")
        for number in range(self.config["num_hidden_layers"]):
            x = self.layer(x, f"encoder.layer.{number}")
        mean = x.mean(axis=0)
        return (mean / np.linalg.norm(mean)).tolist()

    def layer(self, x, name):
        heads = self.config["num_attention_heads"]
        query, key, value = (
            self.dense(x, f"{name}.attention.self.{part}").reshape(len(x), heads, -1).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(1, 2) / math.sqrt(query.shape[-1])
        scores = np.exp(scores - scores.max(axis=-1, keepdims=True))
        seen = (scores / scores.sum(axis=-1, keepdims=True) @ value).swapaxes(0, 1).reshape(x.shape)
        x = self.added(x, seen, f"{name}.attention.output")
        wide = self.dense(x, f"{name}.intermediate.dense")
        gelu = wide * (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
        return self.added(x, gelu, f"{name}.output")

    def added(self, x, change, name):
        return self.norm(x + self.dense(change, f"{name}.dense"), name)

    def dense(self, x, name):
        return x @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]

    def norm(self, x, name):
        x = (x - x.mean(axis=-1, keepdims=True)) / np.sqrt(x.var(axis=-1, keepdims=True) + 1e-12)
        return x * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        texts = [asked["input"]] if isinstance(asked["input"], str) else asked["input"]
        vectors = map(self.server.models[asked["model"]].embed, texts)
        data = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())


if __name__ == "__main__":
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.models = {name: Bert(name) for name in PREFIXES}
        print(server.server_port, flush=True)
        server.serve_forever()

"""Put a handbook into pgvector, and answer a question from it."""

import os

from langchain_openai import OpenAIEmbeddings
from langchain_postgres import PGVector
from langgraph.graph import START, StateGraph

embeddings = OpenAIEmbeddings(check_embedding_ctx_length=False)


def handbook():
    return PGVector(embeddings, connection=os.environ["DATABASE_URL"], collection_name="handbook")


def answer(state):
    return {"answer": handbook().similarity_search("When are refunds paid?", k=1)[0].page_content}


def build(has_ids):
    def ingest(state):
        ids = [f"handbook-{n}" for n in range(len(state["chunks"]))] if has_ids else None
        handbook().add_texts(state["chunks"], ids=ids)

    return StateGraph(dict).add_sequence([ingest, answer]).add_edge(START, "ingest")


faulty, repaired = build(has_ids=False), build(has_ids=True)

"""Put a handbook into Chroma, and answer a question from it."""

import os

from langchain_chroma import Chroma
from langchain_openai import OpenAIEmbeddings
from langgraph.graph import START, StateGraph

embeddings = OpenAIEmbeddings(check_embedding_ctx_length=False)


def handbook():
    host, port = os.environ["CHROMA_HOST"], int(os.environ["CHROMA_PORT"])
    return Chroma("handbook", embeddings, host=host, port=port)


def answer(state):
    return {"answer": handbook().similarity_search("When are refunds paid?", k=1)[0].page_content}


def build(has_ids):
    def ingest(state):
        ids = [f"handbook-{n}" for n in range(len(state["chunks"]))] if has_ids else None
        handbook().add_texts(state["chunks"], ids=ids)

    return StateGraph(dict).add_sequence([ingest, answer]).add_edge(START, "ingest")


faulty, repaired = build(has_ids=False), build(has_ids=True)

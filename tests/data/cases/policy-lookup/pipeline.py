"""Answer a customer from the policy notes, with a streaming agent that may log a ticket."""

import json
import os

import httpx
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_openai import OpenAIEmbeddings
from langgraph.checkpoint.sqlite import SqliteSaver

CONFIG = {"configurable": {"thread_id": "question-41"}}
INPUT = {"messages": [{"role": "user", "content": "How long does a refund take?"}]}
NOTES = ["A refund takes five days.", "Parcels ship on Mondays."]

api = httpx.Client(base_url=os.environ["API_URL"], timeout=10)


def look_up(question: str) -> str:
    """Find the policy note that answers a question."""
    notes = InMemoryVectorStore.from_texts(NOTES, OpenAIEmbeddings())
    return notes.similarity_search(question, k=1)[0].page_content


def log_ticket(summary: str) -> str:
    """Leave a ticket for the support team."""
    headers = {"Idempotency-Key": "ticket-question-41"}
    api.post("/tickets", json={"summary": summary}, headers=headers).raise_for_status()
    return "logged"


def main():
    model = ChatAnthropic(model="claude-sonnet-4-5", streaming=True)
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        agent = create_agent(model, [look_up, log_ticket], checkpointer=saver)
        start = None if saver.get_tuple(CONFIG) else INPUT
        result = agent.invoke(start, CONFIG, durability="sync")
    print(json.dumps({"answer": result["messages"][-1].text}))


if __name__ == "__main__":
    main()

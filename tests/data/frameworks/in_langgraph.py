import job
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph


def node(work):
    return lambda state: {"last": work(state["last"])}


builder = StateGraph(dict)
builder.add_sequence([(x.__name__, node(x)) for x in job.STEPS])
builder.add_edge(START, "price")
config = {"configurable": {"thread_id": job.ORDER}}
with SqliteSaver.from_conn_string("checkpoints.db") as saver:
    start = None if saver.get_tuple(config) else {"last": None}
    job.report(builder.compile(saver).invoke(start, config, durability="sync")["last"])

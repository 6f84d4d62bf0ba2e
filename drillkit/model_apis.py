"""What a package needs to add a model API to the gateway.

It declares `MODEL_API = ModelApi(...)` in a module, and names that module in an entry point of the
group `drillkit.model_apis`. The entry point's name is what `api:` takes in a scenario.
"""

from drillkit.llm.apis.chat import MODEL_API as CHAT_COMPLETIONS
from drillkit.llm.conversation import (
    Answer,
    Call,
    EmbeddingRequest,
    Json,
    Message,
    Question,
    Refused,
    Restore,
    Thought,
    Tool,
    Unanswered,
)
from drillkit.llm.declaration import (
    DUMMY_KEY,
    Chat,
    Chunk,
    Embeddings,
    Listing,
    Lookup,
    ModelApi,
    Rules,
    Store,
    TokenCount,
)
from drillkit.llm.formats.pairing import Pairing
from drillkit.llm.formats.reading import (
    CONTEXT_EXCEEDED,
    checked,
    get,
    need,
    objects,
    one_of,
    read_arguments,
    unsupported,
    without,
    write_arguments,
)
from drillkit.llm.formats.streams import event, pieces
from drillkit.llm.formats.translation import translate
from drillkit.llm.ids import random_id

__all__ = [
    "CHAT_COMPLETIONS",
    "CONTEXT_EXCEEDED",
    "DUMMY_KEY",
    "Answer",
    "Call",
    "Chat",
    "Chunk",
    "EmbeddingRequest",
    "Embeddings",
    "Json",
    "Listing",
    "Lookup",
    "Message",
    "ModelApi",
    "Pairing",
    "Question",
    "Refused",
    "Restore",
    "Rules",
    "Store",
    "Thought",
    "TokenCount",
    "Tool",
    "Unanswered",
    "checked",
    "event",
    "get",
    "need",
    "objects",
    "one_of",
    "pieces",
    "random_id",
    "read_arguments",
    "translate",
    "unsupported",
    "without",
    "write_arguments",
]

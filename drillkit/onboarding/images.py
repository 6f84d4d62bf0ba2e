"""Gives a draft's databases an image that is on this machine, since drillkit pulls none."""

import functools
import re
from collections.abc import Iterator, Sequence

from drillkit.common.errors import SetupError
from drillkit.onboarding.draft import Draft
from drillkit.onboarding.reading.code import Code, texts_of
from drillkit.services.kinds.postgres.keys import PostgresService
from drillkit.services.kinds.redis.keys import USUAL_IMAGE, server_on_the_path

_POSTGRES = str(PostgresService.model_fields["image"].default)
_KIN = {
    _POSTGRES: re.compile(r"(.*[/-])?(postgres(ql)?|pgvector|postgis|timescaledb)(:.*)?"),
    USUAL_IMAGE: re.compile(r"(.*[/-])?(redis(-stack(-server)?)?|valkey)(:.*)?"),
}


def choose(draft: Draft, code: Code) -> None:
    for name, image in _wanted(draft):
        if (found := on_this_machine(image, code)) and found != image:
            draft.set("services", name, "image", to=found, why="Found on this machine.")


def on_this_machine(image: str, code: Code) -> str | None:
    """The best of its kin. One that is no kind's usual image was chosen, and stays if it can."""
    usual = next((each for each, kin in _KIN.items() if kin.fullmatch(image)), None)
    if not usual or (image != usual and image.removesuffix(":latest") in local_images()):
        return None
    imports = (getattr(node, "module", None) or "" for node in code.nodes)
    needs_vectors = any("pgvector" in x.lower() for x in (image, *imports, *texts_of(code.nodes)))
    return best(usual, local_images(), needs_vectors)


def is_one_missing(draft: Draft) -> bool:
    return any(image not in local_images() for _, image in _wanted(draft))


def best(usual: str, local: Sequence[str], needs_vectors: bool) -> str | None:
    def rank(image: str) -> tuple[object, ...]:
        version = re.search(r":\D*(\d+)", image)
        is_official = image.partition(":")[0] == usual.partition(":")[0]
        fits = needs_vectors and "pgvector" in image
        return fits, image == usual, is_official, int(version[1]) if version else 0

    return max(filter(_KIN[usual].fullmatch, local), key=rank, default=None)


@functools.cache
def local_images() -> list[str]:
    from drillkit.runtimes.engine import connect, engine_errors  # slow to import

    try:
        with engine_errors():
            tags = (tag for each in connect().api.images() for tag in each["RepoTags"] or ())
            return sorted(tag.removesuffix(":latest") for tag in tags)
    except SetupError:
        return []


def _wanted(draft: Draft) -> Iterator[tuple[str, str]]:
    """The services that still have their kind's usual image."""
    for name, keys in (draft.get("services") or {}).items():
        is_postgres = keys.get("kind") == "postgres" and not keys.get("server_env")
        is_redis = keys.get("kind") == "redis" and not server_on_the_path()
        usual = _POSTGRES if is_postgres else USUAL_IMAGE if is_redis else None
        image = keys.get("image") or usual
        if image in _KIN and not draft.is_typed("services", name, "image"):
            yield name, image

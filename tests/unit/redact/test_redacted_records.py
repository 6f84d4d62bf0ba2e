"""What redaction does to the records of a history, beside taking secrets out of their values."""

from drillkit.records.attempts import Attempt
from drillkit.records.history import Ending, History, Life, Trial
from drillkit.records.points import Trait
from drillkit.records.source import SourceLine
from drillkit.redact import redacted

SECRET = "hunter2-Zx81kkQp"


def stored(*attempts, **of_the_life):
    life = Life(started=0, ended=1, ending=Ending.EXITED, **of_the_life)
    raw = History(trial=Trial(name="t", hash_seeds=(1,)), lives=[life], attempts=attempts)
    return redacted(raw, b"key", [SECRET], {})


def post(content):
    source = (SourceLine(file="".join(["pay", ".py"]), line=7),)
    return Attempt(service="api", method="POST", path="/a", content=content, source=source)


def test_only_an_attempt_with_a_secret_is_copied():
    plain, telling = post({"items": [{"cents": 5}]}), post({"items": [{"note": SECRET}]})
    same, other = stored(plain, telling).attempts
    assert same is plain
    assert other.content["items"][0]["note"].startswith("[redacted")
    assert telling.content == {"items": [{"note": SECRET}]}


def test_a_tuple_that_two_fields_share_is_redacted_as_each_requires():
    shared = (f"before:sync-{SECRET}",)
    life = stored().last.with_fields(points=shared, refused=shared)
    raw = stored().with_fields(lives=(life,))
    life = redacted(raw, b"key", [SECRET], {}).last
    assert life.points == ("before:sync-redacted-1-",)
    assert life.refused[0].startswith("before:sync-[redacted")


def test_a_point_with_a_secret_in_its_name_keeps_what_faults_look_for():
    place = f"received:sync-{SECRET}:api:POST:/a"
    life = stored(points=[place], in_children=[place], traits=[(place, Trait.CAN_BE_LATE)]).last
    hidden = "received:sync-redacted-1-:api:POST:/a"
    assert life.points == life.in_children == (hidden,)
    assert life.traits == ((hidden, Trait.CAN_BE_LATE),)

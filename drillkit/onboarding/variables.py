"""Gives a project's addresses a stand-in, and a dummy to each variable that a run needs."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from drillkit.common.wording import listing
from drillkit.llm.builtin.wording import words_of
from drillkit.llm.environment import client_env, is_client_variable
from drillkit.onboarding import images
from drillkit.onboarding.draft import Attempt, Draft
from drillkit.onboarding.dry_run import gist_of
from drillkit.onboarding.reading.code import Code
from drillkit.onboarding.reading.telemetry import is_a_telemetry_variable
from drillkit.redact import is_credential, is_secret_variable
from drillkit.scenario.reading.env_files import read_env_file
from drillkit.scenario.reading.text_files import read_text
from drillkit.scenario.schema import GATEWAY, RESERVED_NAMES
from drillkit.scenario.templates import escape, references
from drillkit.services.kinds.http.presets import NAMES, preset_named

DUMMY = "drillkit-dummy"
_LONG_DUMMY = "drillkit-dummy-long-enough-for-any-cipher-0="
"""It is also 32 bytes in base64, as Fernet wants."""

_EXAMPLES = (".env.example", ".env.sample", ".env.template", "env.example", "example.env")
_OF_MAIL = re.compile(r"(?:\w+_)?(?:SMTP|E?MAIL)_(HOST|SERVER|PORT)")
_OF_AN_ADDRESS = re.compile(r"(\w+?)_(?:API_)?(?:BASE_)?(?:URL|URI|DSN|ENDPOINT|CONN\w*_STRING)")
_SQLITE_URL = re.compile(r"(sqlite[\w+]*)://.*/([\w.-]+)")
_OF_POSTGRES = re.compile(r"POSTGRES|POSTGRESQL|PG|DATABASE|DB")
_OF_A_PART = re.compile(
    r"(?:POSTGRES_|PG_?|DATABASE_|DB_)(HOST|PORT|USER|PASSWORD|DB|NAME|DATABASE)"
)
_WITH_A_DRIVER = re.compile(r"postgresql\+\w+(?=://)")
_A_DRIVER_IN_A_README = re.compile(r"""(\w+)=["']?(postgresql\+\w+://)""")
_OF_A_NUMBER = re.compile(r"(^|_)(PORT|TIMEOUT|MAX|MIN|SIZE|LIMIT|COUNT|SECONDS|MINUTES|DAYS)(_|$)")
_IN_AN_ERROR = re.compile(r"\b[A-Z][A-Z0-9_]+\b|^\w+(?=\n +Field required)", re.MULTILINE)
_IS_OF_THE_CODE = re.compile(r"(Attribute|Type|Name|Index|Key|ZeroDivision)Error")
_OF_A_SETTING = {"none", "key", "secret", "token", "url"}
_OF_A_BAD_DUMMY = re.compile(rf"{DUMMY}|redacted|\bkey\b", re.IGNORECASE)
_MOST_TRIED_SINGLY = 3
_WITH_A_VALUE = re.compile(r"input_value=.*|\{.*\}.*input_type.*")


class Variables:
    def __init__(self, draft: Draft, code: Code) -> None:
        self._draft, self._code = draft, code
        files = [code.folder / name for name in _EXAMPLES]
        self.examples = {k: v for file in files for k, v in read_env_file(file).items()}
        self._own = read_env_file(code.folder / ".env")
        readme = code.folder / "README.md"
        told = readme.read_text("utf-8", "replace") if readme.is_file() else ""
        self._drivers = dict(_A_DRIVER_IN_A_README.findall(told))
        texts = (read_text(file, "file of variables") for file in files if file.is_file())
        optional = [x for text in texts for x in re.findall(r"(?m)^# ?([A-Z][A-Z0-9_]+)=", text)]
        self._listed = list(dict.fromkeys([*self.examples, *self._own, *code.variables_read()]))
        self.known = list(dict.fromkeys([*self._listed, *optional, *code.variables_named]))
        self._asked_by: dict[str, str] = {}
        """Each that an error named, and the gist of that error."""
        self._taken_back: set[str] = set()

    def declare_addresses(self) -> None:
        """Before any run, since a program with no address may skip its effect in silence."""
        for name in self._unset(self._listed):
            restore = self._draft.saved()
            if _is_an_address(name) and self.declare(name) and images.is_one_missing(self._draft):
                restore()  # unless a run turns out to need it

    def declare(self, name: str) -> bool:
        hints = self._drivers | self._own | self.examples
        if declare(self._draft, name, hints):
            images.choose(self._draft, self._code)
            return True
        example = self.examples.get(name, "")
        is_usable = example and not is_credential(name, example)
        value = escape(example) if is_usable else "1" if _OF_A_NUMBER.search(name) else DUMMY
        # An empty key keeps a tracer off, and still satisfies `os.environ[name]`.
        return set_variable(self._draft, name, "" if is_a_telemetry_variable(name) else value)

    def declare_database(self, name: str) -> bool:
        is_new = declare(self._draft, name, {name: self.examples.get(name) or "postgresql://"})
        images.choose(self._draft, self._code)
        return is_new

    def named_in(self, error: str) -> list[str]:
        """Those that an error asks for, and that are not set."""
        names: list[str] = []
        for word in _IN_AN_ERROR.findall(_WITH_A_VALUE.sub("", error)):
            if f"KeyError: '{word}'" in error and (word in self.known or "_" in word):
                names.append(word)
            elif not word.isupper():  # a field of pydantic's settings, which may have a prefix
                names += [x for x in self.known if f"_{x}".endswith(f"_{word.upper()}")][:1]
            elif word in self._listed or (
                "_" in word and (word in self.known or is_secret_variable(word))
            ):
                names += [word] * (not is_a_telemetry_variable(word))
        names = [x for x in dict.fromkeys(names) if x not in self._taken_back and self._is_unset(x)]
        return names[:1] if " or " in error else names

    def supply(self, errors: Sequence[str]) -> Iterator[str]:
        """Also takes back each that was meant to end one of these very errors."""
        self.take_back_those_for(errors)
        for gist, error in {gist_of(each): each for each in errors}.items():
            if names := [name for name in self.named_in(error) if self.declare(name)]:
                self._asked_by |= dict.fromkeys(names, gist)
                yield f"it needs {listing(names)}"

    def attempts(self, error: str) -> Iterator[Attempt]:
        """For an error that names no variable which is missing."""
        ours = [x for x in reversed(self._draft.get("target", "env") or {}) if self._is_ours(x)]
        yield from self._other_values(ours, error)
        yield from _singly_then_together(self._with, self._likely_missing(error))
        unasked = [name for name in ours if name not in {*self._asked_by, "PYTHONPATH"}]
        yield from _singly_then_together(self.without, unasked)

    def take_back(self, *names: str) -> None:
        """With the services that only they led to."""
        draft = self._draft
        led_to = references([draft.get("target", "env", name) for name in names])
        for name in (each for each in names if not self._is_unset(each)):
            draft.remove("target", "env", name)
            self._taken_back.add(name)
        in_use = {each.partition(".")[0] for each in references(draft.get("target"))}
        for service in {each.partition(".")[0] for each in led_to} - in_use:
            if not draft.get("services", service, "hosts"):
                draft.remove("services", service)

    def take_back_those_for(self, errors: Sequence[str]) -> None:
        gists = set(map(gist_of, errors))
        self.take_back(*(name for name, gist in self._asked_by.items() if gist in gists))

    def _other_values(self, ours: list[str], error: str) -> Iterator[Attempt]:
        """For those that the error names, or else for the latest dummy."""
        dummies = [x for x in ours if self._draft.get("target", "env", x) == DUMMY]
        blamed = [x for x in ours if re.search(rf"\b{x}\b", error, re.IGNORECASE)]
        for name in blamed or (dummies[:1] if _OF_A_BAD_DUMMY.search(error) else ()):
            if name in dummies:
                other = _LONG_DUMMY if is_secret_variable(name) else "1"
                change = functools.partial(set_variable, self._draft, name, other)
                yield Attempt(f"with another dummy for {name}", change)
            yield self.without([name])

    def _likely_missing(self, error: str) -> list[str]:
        """The keys and addresses that the code reads, first those that share words with it."""
        said = set(words_of(error.replace("KeyError", "")))
        if _IS_OF_THE_CODE.search(error) and said.isdisjoint(_OF_A_SETTING):
            return []
        read = [x for x in self._unset(self._listed) if x in self._code.variables_named]
        wanted = (x for x in read if _is_an_address(x) or is_secret_variable(x))
        return sorted(wanted, key=lambda name: -len(said.intersection(words_of(name))))

    def _with(self, names: list[str]) -> Attempt:
        return Attempt(f"with {listing(names)}", lambda: [*map(self.declare, names)])

    def without(self, names: list[str]) -> Attempt:
        return Attempt(f"without {listing(names)}", lambda: self.take_back(*names))

    def _unset(self, names: Sequence[str]) -> list[str]:
        return [x for x in names if self._is_unset(x) and not is_a_telemetry_variable(x)]

    def _is_unset(self, name: str) -> bool:
        given = (*self._draft.items("target", "pass_env"), *client_env("", ()))
        given += (*self._draft.set_elsewhere,)
        return name not in (*given, *(self._draft.get("target", "env") or ()))

    def _is_ours(self, name: str) -> bool:
        return not self._draft.is_typed("target", "env", name)


def declare(draft: Draft, name: str, listed: Mapping[str, str]) -> bool:
    """Returns whether the name tells what it is for. No value of `listed` is written down."""
    if is_a_telemetry_variable(name) or not re.fullmatch(r"\w+", name):
        return False
    if is_client_variable(name) and re.search(r"_(URL|ENDPOINT|HOST|BASE)$", name):
        value = f"${{{GATEWAY}.url}}"
    elif mail := _OF_MAIL.fullmatch(name):
        service = _service(draft, "mail", {"kind": "smtp"})
        value = f"${{{service}.{'port' if mail[1] == 'PORT' else 'host'}}}"
    elif sqlite := _SQLITE_URL.fullmatch(listed.get(name, "")):
        value = f"{sqlite[1]}:///{sqlite[2]}"  # in the workspace
    elif part := _OF_A_PART.fullmatch(name):
        offer = part[1].lower().replace("db", "database").replace("name", "database")
        value = f"${{{_postgres(draft)}.{offer}}}"
    elif address := _OF_AN_ADDRESS.fullmatch(name):
        value = _address_for(draft, address[1], listed.get(name, ""))
    elif is_secret_variable(name):
        value = keys_of_presets().get(name, DUMMY)
    else:
        return False
    return set_variable(draft, name, value)


def set_variable(draft: Draft, name: str, value: str, why: str = "") -> bool:
    about = "Nothing else of your environment is passed on. Keys are dummies: no call gets out."
    draft.explain("target", "env", why=about)
    return draft.set("target", "env", name, to=value, why=why)


def keys_of_presets() -> dict[str, str]:
    """Dummies in the form that a vendor's SDK insists on."""
    return {name: x for each in NAMES for name, x in preset_named(each).variables.items()}


def is_of_a_database(name: str) -> bool:
    address = _OF_AN_ADDRESS.fullmatch(name)
    return bool(address) and any(map(_OF_POSTGRES.fullmatch, name.split("_")))


def _singly_then_together(
    attempt: Callable[[list[str]], Attempt], names: list[str]
) -> Iterator[Attempt]:
    yield from (attempt([name]) for name in names[:_MOST_TRIED_SINGLY])
    if names[1:]:
        yield attempt(names)


def _is_an_address(name: str) -> bool:
    patterns = (_OF_MAIL, _OF_A_PART, _OF_AN_ADDRESS)
    return any(each.fullmatch(name) for each in patterns) and not is_client_variable(name)


def _address_for(draft: Draft, stem: str, example: str) -> str:
    if "REDIS" in stem or example.startswith("redis") or ("CELERY" in stem and not example):
        # A broker and a cache often differ only in their database.
        database = "".join(re.findall(r"/\d+$", example))
        return f"${{{_service(draft, 'redis', {'kind': 'redis'})}.url}}{database}"
    if example.startswith("postgres") or any(map(_OF_POSTGRES.fullmatch, stem.split("_"))):
        url, driver = "${db.url}", _WITH_A_DRIVER.match(example)
        if driver:
            url = driver[0] + "://${db.user}:${db.password}@${db.host}:${db.port}/${db.database}"
        return url.replace("${db.", f"${{{_postgres(draft)}.")
    name = stem.lower() + "-api" * (stem.lower() in (*RESERVED_NAMES, "mail"))
    return f"${{{_service(draft, name, {'kind': 'http'})}.url}}"


def _postgres(draft: Draft) -> str:
    services = draft.get("services") or {}
    declared = next((name for name, x in services.items() if x.get("kind") == "postgres"), None)
    why = "Each trial gets a new database. For your tables, add `schema: FILE.sql`."
    return declared or _service(draft, "db", {"kind": "postgres"}, why)


def _service(draft: Draft, name: str, keys: Mapping[str, object], why: str = "") -> str:
    """Returns its name, which is another if a process or a service of another kind has that one."""
    processes = draft.get("target", "processes") or ()
    while name in processes or draft.get("services", name, "kind") not in (None, keys["kind"]):
        name += "-2"
    if not draft.get("services", name):
        draft.set("services", name, to=dict(keys), why=why)
    return name

"""Draws programs that survive any kill.

They do because every effect can be repeated safely, and because its key and body depend only on
the input, on ids that the service gives again for the same key, and on stored state.
"""

from dataclasses import dataclass, field, replace

NAMES = (
    *("audit", "book", "charge", "credit", "invoice", "label", "notify", "pack", "publish"),
    *("quote", "refund", "register", "reserve", "review", "ship", "survey"),
)
FEWEST_NODES, MOST_NODES = 3, 9
_MOST_EXTRA_TASKS = 2  # A drill costs by the task, and loops and Sends multiply them.

# What a node does with `ref` and `body` to get `made`.
KEYED = 'made = post("/{name}", body, key=ref)'
WAYS = {
    "keyed": KEYED,
    "keyed-by-state": (
        'key = ref + ":" + made_by(state, "{source}")[-1]\nmade = post("/{name}", body, key=key)'
    ),
    "two-effects": (
        'draft = post("/{name}", body, key=ref)\n'
        'made = post("/{name}/" + draft + "/confirm", body, key=ref + ":confirm")'
    ),
    "looks-first": 'made = find("/{name}", ref) or post("/{name}", body)',
    "put": 'put("/{name}/" + ref, body)\nmade = ref',
    "computes": 'made = ref.upper() + "/" + str(len(body))',
    "mints": "made = str(uuid.uuid4())",
    "stamps": "made = datetime.now(UTC).isoformat()",
}
WITHOUT_EFFECT = ("computes", "mints", "stamps")
# These differ when run again, so they are safe only if stored before the next step.
VOLATILE = ("mints", "stamps")


@dataclass(frozen=True)
class Place:
    """Where in a program a block stands."""

    scope: tuple[str, ...] = ()
    """The fields of the state that tell one run of a node here from another."""
    runs: int = 1
    within: tuple[str, ...] = ()


@dataclass(eq=False)
class Step:
    name: str
    place: Place
    earlier: list["Step"]
    """The steps that have surely run whenever this one does."""
    way: str
    source: "Step | None"
    code: str
    body: dict[str, str]
    updates: dict[str, str] = field(default_factory=dict)


@dataclass
class Subgraph:
    name: str
    flow: list


@dataclass
class Parallel:
    branches: list[list]


@dataclass
class Choice:
    flag: str
    if_set: list
    otherwise: list


@dataclass
class Fan:
    item: str
    worker: Step | Subgraph


@dataclass
class Loop:
    counter: str
    rounds: int
    flow: list


@dataclass
class Program:
    is_async: bool
    durability: str
    pins_hash_seed: bool
    """That saves a drill two of its four imports of LangGraph."""
    flow: list = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    input: dict = field(default_factory=lambda: {"order": "A7"})
    fields: dict[str, str] = field(default_factory=dict)
    nodes: int = 0
    tasks: int = 0
    preamble: str = ""
    thread: str = '"order-A7"'
    store: str = '"checkpoints.db"'
    start: str = "start = None if stored else INPUT"
    timeout: str | None = None

    @property
    def shapes(self):
        """Those that a run really passes through."""
        ran = [step.place.within for step in self.steps if step.place.runs]
        nested = {"nested" for within in ran if len(within) > 1}
        return {shape for within in ran for shape in within} | nested or {"chain"}


def draw_program(dice):
    is_async, durability = dice.random() < 0.35, dice.choice(["sync", "sync", "async", "exit"])
    pins_hash_seed = dice.random() < 0.9
    while True:
        program = Program(is_async, durability, pins_hash_seed)
        size = dice.choice([*[FEWEST_NODES] * 11, *[4] * 5, 5, 5, 6, 7, 8, MOST_NODES])
        program.flow = _Builder(program, dice).flow(size, Place(), [], is_whole_graph=True)
        acts = any(x.place.runs and x.way not in WITHOUT_EFFECT for x in program.steps)
        if acts and program.tasks <= min(size + _MOST_EXTRA_TASKS, MOST_NODES):
            return program


class _Builder:
    """Each method spends exactly `size` nodes, and adds the steps that run to `earlier`."""

    def __init__(self, program, dice):
        self._program, self._dice = program, dice
        self._names = dice.sample(NAMES, len(NAMES))

    def flow(self, size, place, earlier, is_whole_graph=False):
        """Edges that branch or join need one node, or the graph's start or end, on either side."""
        blocks, may_branch = [], is_whole_graph
        while size:
            room = size if is_whole_graph else size - 1
            if may_branch and room and self._dice.random() < 0.45:
                spent = self._dice.randint(1, min(room, 5))
                kinds = [self._fan] * (spent <= 3) + [self._loop]
                kinds += [self._parallel, self._choice] * 2 * (spent > 1)
                blocks.append(self._dice.choice(kinds)(spent, place, earlier))
                may_branch = False
            else:
                is_subgraph = size > 1 and self._dice.random() < 0.2
                spent = self._dice.randint(2, min(size, 4)) if is_subgraph else 1
                blocks.append(self._node(spent, place, earlier))
                may_branch = True
            size -= spent
        return blocks

    def _node(self, size, place, earlier):
        name = self._names.pop()
        self._program.nodes += 1
        self._program.tasks += place.runs
        if size == 1:
            return self._step(name, place, earlier)
        inside = _inside(place, "subgraph")
        return Subgraph(name, self.flow(size - 1, inside, earlier, is_whole_graph=True))

    def _step(self, name, place, earlier):
        source = self._dice.choice(earlier) if earlier and self._dice.random() < 0.7 else None
        ways = [*["keyed"] * 6, "two-effects", "looks-first", "put", "computes"]
        ways += ["keyed-by-state"] * 2 * bool(source)
        ways += VOLATILE * 2 * (self._program.durability == "sync")
        way = self._dice.choice(ways)
        body = {"ref": "ref"} | ({"after": f'made_by(state, "{source.name}")'} if source else {})
        step = Step(name, place, [*earlier], way, source, WAYS[way], body)
        self._program.steps.append(step)
        earlier += [step] * bool(place.runs)
        return step

    def _parallel(self, size, place, earlier):
        sizes = self._split(size, self._dice.randint(2, min(size, 3)))
        return Parallel(self._side_by_side(sizes, [_inside(place, "parallel")] * 3, earlier))

    def _choice(self, size, place, earlier):
        flag, is_set = self._field("flag", "bool"), self._dice.random() < 0.5
        self._program.input[flag] = is_set
        places = [_inside(place, "choice", runs=place.runs * x) for x in (is_set, not is_set)]
        return Choice(flag, *self._side_by_side(self._split(size, 2), places, earlier))

    def _fan(self, size, place, earlier):
        item = self._field("item", "str")
        items = self._program.input[f"{item}s"] = ["red", "blue", "green"][: self._repeats()]
        self._program.fields[f"{item}s"] = "list[str]"
        inside = _inside(place, "send", scope=(*place.scope, item), runs=place.runs * len(items))
        return Fan(item, self._node(size, inside, earlier))

    def _loop(self, size, place, earlier):
        counter, rounds = self._field("round", "int"), self._repeats()
        inside = _inside(place, "loop", scope=(*place.scope, counter), runs=place.runs * rounds)
        flow = [*self.flow(size - 1, inside, earlier), self._node(1, inside, earlier)]
        flow[-1].updates[counter] = f'state.get("{counter}", 0) + 1'
        return Loop(counter, rounds, flow)

    def _side_by_side(self, sizes, places, earlier):
        known = [[*earlier] for _ in sizes]
        flows = [self.flow(*each) for each in zip(sizes, places, known, strict=False)]
        earlier += [step for each in known for step in each if step not in earlier]
        return flows

    def _split(self, size, parts):
        cuts = [0, *sorted(self._dice.sample(range(1, size), parts - 1)), size]
        return [cuts[index + 1] - cuts[index] for index in range(parts)]

    def _repeats(self):
        return self._dice.choice([2, 2, 2, 2, 2, 3])

    def _field(self, stem, annotation):
        name = f"{stem}{len(self._program.fields) + 1}"
        self._program.fields[name] = annotation
        return name


def _inside(place, shape, **changes):
    return replace(place, within=(*place.within, shape), **changes)

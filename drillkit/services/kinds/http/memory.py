"""The items of the routes that remember."""

from collections import defaultdict
from dataclasses import replace

from pydantic import JsonValue

from drillkit.records.attempts import Disposition
from drillkit.scenario.templates import as_text, references, texts_in
from drillkit.services.kinds.http import stripe
from drillkit.services.kinds.http.replies import Filler, Fresh, Reply, error
from drillkit.services.kinds.http.request import Item, Request
from drillkit.services.kinds.http.routes import Match, Memory, Route


class Collection:
    """One route's items, as one request sees them."""

    def __init__(
        self, store: "Store", request: Request, match: Match, route: Route, memory: Memory
    ) -> None:
        if request.is_for_stripe and isinstance(request.body, dict):
            request = replace(request, body=stripe.fields_in(request.body))
        self._request, self._match, self._route, self._memory = request, match, route, memory
        self._filler = Filler(request, Fresh())
        name = self._filler.text(memory.collection) if memory.collection else match.collection
        self._items, self._deleted = store.items[name], store.deleted[name]

    def read(self) -> Reply:
        name = self._match.item
        if name is None or (name == stripe.SEARCH and self._request.is_for_stripe):
            return self._reply(self._listing(), Disposition.READ)
        if (item := self._item(name)) is None:
            return self._not_found(Disposition.READ)
        return self._reply(item, Disposition.READ)

    def write(self) -> Reply:
        method, name, memory = self._request.method, self._match.item, self._memory
        if name is None:
            return self._create()
        item = self._item(name)
        is_removal = method == "DELETE" and method not in memory.actions
        if is_removal and (item is not None or name in self._deleted):
            self._items.pop(name, None)
            self._deleted.add(name)
            return self._reply({memory.id_field: name, "deleted": True}, Disposition.APPLIED)
        if method == "PUT" and not self._match.action:
            item = self._made(self._filler.fresh, name)
        elif item is None:
            return self._not_found(Disposition.REJECTED)
        self._items[name] = self._changed(item)
        return self._reply(self._items[name], Disposition.APPLIED)

    def _create(self) -> Reply:
        id_field, filler = self._memory.id_field, self._filler
        item = self._changed(self._made(filler.fresh, self._request.fields.get(id_field)))
        self._items[as_text(item[id_field])] = item
        reply = filler.knowing(item=item).reply(self._route, "${item}", Disposition.APPLIED)
        return replace(reply, created=filler.fresh.created)

    def _item(self, name: str) -> Item | None:
        if name in self._items or name in self._deleted or not self._memory.assume_exists:
            return self._items.get(name)
        # It is not stored, since a read must change nothing.
        return self._made(Fresh(f"{self._match.collection}/{name}"), name, is_old=True)

    def _made(self, fresh: Fresh, name: JsonValue, is_old: bool = False) -> Item:
        request, template, id_field = self._request, self._memory.item, self._memory.id_field
        filler = Filler(replace(request, body={}, query={}) if is_old else request, fresh)
        form = template.get(id_field, "${id}")
        if name is None:
            name = filler.filled(form)
        elif form == "${number}" and isinstance(name, str) and name.isdecimal():
            name = int(name[:18])
        url = f"{request.origin}{self._match.collection}/{as_text(name)}"
        filler = filler.knowing(url=url, item={id_field: name})
        rest = {key: filler.filled(x) for key, x in template.items() if key != id_field}
        kind = stripe.kind_at(self._match.collection) if request.is_for_stripe else {}
        return {id_field: name} | kind | rest

    def _changed(self, item: Item) -> Item:
        """By the request's fields, each in the form that the template gives it."""
        fields, memory = self._request.fields, self._memory
        given = {f"body.{name}" for name in fields}
        reshaped = {x: y for x, y in memory.item.items() if not given.isdisjoint(references(y))}
        reshaped |= memory.actions.get(self._match.action or self._request.method, {})
        changes = fields | {key: self._filler.filled(x) for key, x in reshaped.items()}
        return stripe.updated(item, changes) if self._request.is_for_stripe else item | changes

    def _listing(self) -> JsonValue:
        request, memory, envelope = self._request, self._memory, self._route.envelope
        wanted = {key: self._filler.filled(x) for key, x in memory.filter.items()}
        if not self._route.read:  # The parameters of a call such as Slack's are no fields.
            wanted |= request.query
        wanted = {key: x for key, x in wanted.items() if x != "all" or key not in memory.filter}
        found = [each for each in self._items.values() if _fits(each, wanted)]
        if request.is_for_stripe and memory.listing is None:
            return stripe.listing(found, request, is_a_search=self._match.item is not None)
        items: list[JsonValue] = [*(reversed(found) if memory.newest_first else found)]
        if memory.listing is not None:
            return self._filler.knowing(items=items).filled(memory.listing)
        return {envelope: items} if envelope else items

    def _reply(self, body: JsonValue, disposition: Disposition) -> Reply:
        return Reply(200, body, disposition, headers=self._filler.headers(self._route))

    def _not_found(self, disposition: Disposition) -> Reply:
        return error(404, "not_found", f"nothing at {self._request.path}", disposition)


class Store:
    def __init__(self) -> None:
        self.items: defaultdict[str, dict[str, Item]] = defaultdict(dict)
        self.deleted: defaultdict[str, set[str]] = defaultdict(set)

    def collection(self, request: Request, match: Match) -> Collection | None:
        if (route := match.route) and route.remember:
            return Collection(self, request, match, route, route.remember)
        return None


def _fits(item: Item, query: Item) -> bool:
    """A parameter that names no field of the item, such as `limit`, filters nothing."""
    return all(_is_met(item[name], wanted) for name, wanted in query.items() if name in item)


def _is_met(value: JsonValue, wanted: JsonValue) -> bool:
    if as_text(value) == as_text(wanted):
        return True
    # As in labels=bug,urgent or head=owner:branch.
    held = {text for _, text in texts_in(value)} if isinstance(value, dict | list) else set()
    return all({x, x.partition(":")[2]} & held for x in as_text(wanted).split(","))

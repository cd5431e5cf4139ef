"""Adding, changing and removing log parsers, and choosing the services that use them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from shlex import quote
from typing import Any

from ....core.errors import BadRequest, RuneyaError, unknown_name
from ....core.protocol.spec import ParserSource
from ..config.identity import derived_id
from ..models.settings import LONGEST_PARSER, Parser
from ..store.draft import Draft
from ..store.layout import SERVICES
from ..store.records import Edited, append_record, apply_changes, child, objects_in, pin_id, touch
from ..store.state_store import StateStore

_FIELDS = ("name", "code", "version", "services")


def add_parser(
    store: StateStore, name: str, code: str, version: int = 1, services: Sequence[str] = ()
) -> Edited:
    """It goes to the end of the chain of each of `services`."""
    name = name.strip()
    _refuse_unusable(code, version)
    with store.edit(f"Added the parser '{name}'.") as draft:
        parsers = child(draft.settings, "logParsers", list)
        _require_free(name, parsers)
        parser_id = derived_id("parser", name, {_id_of(draft, raw) for raw in objects_in(parsers)})
        append_record(parsers, {"name": name, "code": code, "version": version}, parser_id)
        _use_in(draft, services, name, {name, parser_id}, only=False)
    return Edited.by(draft)


def set_parser(store: StateStore, name: str, changes: Mapping[str, Any]) -> Edited:
    """`services` lists all that are to use it. Those that already do keep the order of theirs."""
    changes = {key: value for key, value in changes.items() if value is not None}
    for key in changes.keys() - _FIELDS:
        fix = f"The fields are {', '.join(_FIELDS)}."
        raise BadRequest(f"There is no field named '{key}'.", fix, field=key)
    services = changes.pop("services", None)
    _refuse_unusable(changes.get("code"), changes.get("version", 1))
    with store.edit("") as draft:
        record = _find(draft, name)
        unchanged, parser_id = dict(record), _id_of(draft, record)
        apply_changes(record, changes, Parser)
        old, new = _name_of(unchanged), _name_of(record)
        draft.message = f"Changed the parser '{new}'."
        if record != unchanged:
            touch(record)
        if new != old:
            _require_free(new, [raw for raw in draft.settings["logParsers"] if raw is not record])
            pin_id(record, parser_id)
            _rewrite_chains(draft, lambda _, chain: [new if p == old else p for p in chain])
        if services is not None:
            _use_in(draft, services, new, {new, parser_id}, only=True)
    return Edited.by(draft)


def remove_parser(store: StateStore, name: str) -> Edited:
    """The services that used it go on without."""
    with store.edit("") as draft:
        record = _find(draft, name)
        draft.message = f"Removed the parser '{_name_of(record)}'."
        parsers = draft.settings["logParsers"]
        spellings = {_name_of(record), _id_of(draft, record)}
        parsers[:] = [raw for raw in parsers if raw is not record]
        spellings -= set(map(_name_of, objects_in(parsers)))  # a twin's, in a hand-edited file
        _use_in(draft, (), name, spellings, only=True)
    return Edited.by(draft)


def _refuse_unusable(code: object, version: object) -> None:
    """Before the files are locked, since loading may take a second."""
    from ....parsers.sandbox.syntax import check_parsers

    if version not in (1, 2) or isinstance(version, bool):
        raise BadRequest(f"There is no parser version {version!r}.", "Use 1 or 2.", field="version")
    if code is None:
        return
    if not isinstance(code, str) or not code.strip():
        raise BadRequest("There is no code.", "Write a function: (raw) => raw.trim()", field="code")
    if (size := len(code.encode(errors="replace"))) > LONGEST_PARSER:
        raise BadRequest(
            f"The code has {size:,} bytes, over the limit of 16 KB.",
            "Split it into two parsers.",
            field="code",
        )
    for fault in check_parsers([ParserSource("new", "new", code, 1)]).values():
        place = f", at line {fault.line}" if fault.line else ""
        raise BadRequest(
            f"The code does not load{place}: {fault.message.rstrip('.')}.",
            "It must be a function expression, or assign one to module.exports.",
            field="code",
        )


def _find(draft: Draft, reference: str) -> dict[str, Any]:
    """Among the raw records, so that an invalid one can be fixed or removed."""
    parsers = objects_in(child(draft.settings, "logParsers", list))
    for raw in reversed(parsers):
        if reference in (_name_of(raw), _id_of(draft, raw)):
            return raw
    fix = "See them with: runeya parser list"
    error = unknown_name("parser", reference, map(_name_of, parsers), fix)
    error.field = "name"
    raise error


def _name_of(raw: Mapping[str, Any]) -> str:
    return str(raw.get("name") or "").strip()


def _id_of(draft: Draft, raw: Mapping[str, Any]) -> str:
    known = draft.before.find_parser(_name_of(raw))
    return str(raw.get("id") or (known.id if known else derived_id("parser", _name_of(raw))))


def _require_free(name: str, parsers: list[Any]) -> None:
    if not name:
        raise BadRequest("The parser has no name.", "Give it one.", field="name")
    if any(name in (_name_of(raw), raw.get("id")) for raw in objects_in(parsers)):
        raise BadRequest(
            f"There is already a parser named '{name}'.",
            f"Choose another name, or change it with: runeya parser set {quote(name)} FILE",
            field="name",
        )


def _use_in(
    draft: Draft, services: Sequence[str], name: str, spellings: Collection[str], *, only: bool
) -> None:
    if not (services or only):
        return
    draft.require_readable(SERVICES)
    try:
        users = {draft.before.service(service).id for service in services}
    except RuneyaError as error:
        error.field = "services"
        raise

    def rewrite(service_id: str, chain: list[str]) -> list[str]:
        others = [parser for parser in chain if parser not in spellings]
        if service_id in users:
            return chain if others != chain else [*chain, name]
        return others if only else chain

    _rewrite_chains(draft, rewrite)


def _rewrite_chains(draft: Draft, rewrite: Callable[[str, list[str]], list[str]]) -> None:
    for service, raw in zip(draft.before.services, draft.all_services, strict=True):
        if not isinstance(raw, dict):
            continue
        written = raw.get("parserIds") or []
        chain = [str(each) for each in (written if isinstance(written, list) else [written])]
        if (changed := rewrite(service.id, chain)) != chain:
            raw["parserIds"] = changed
            if not changed:
                del raw["parserIds"]
            touch(raw)

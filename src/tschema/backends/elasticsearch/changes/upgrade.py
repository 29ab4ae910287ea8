"""What a live index lacks of a version, and whether it can be given that while it is open.

Only changes that are known to be applicable become calls. Any other is an obstacle.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

from tschema.backends.elasticsearch import mappings, parameters, settings
from tschema.backends.elasticsearch.compare import can_update, fixed_at_creation, undo_server_choices
from tschema.backends.elasticsearch.ddl import REINDEX, Call, index_path, root_values, update_calls
from tschema.backends.elasticsearch.parser.documents import Json, as_text, from_text
from tschema.backends.elasticsearch.parser.parse import PATTERNS, Definition
from tschema.model.table import Column, Table

#: What a first version is a change from.
NOTHING = Definition(Table(""), "index", "", (), {}, {}, {})

_REINDEX = f"Reindex it: {REINDEX}"
_FIELD_LIMIT = "mapping.total_fields.limit"
_METADATA_BLOCKS = ("blocks.read_only", "blocks.read_only_allow_delete", "blocks.metadata")
#: These hold named entries, to which other templates and the application add their own.
_COLLECTIONS = ("_meta", "runtime", "derived", "dynamic_templates")


@dataclass
class Gap:
    index: Table
    fields: list[Column] = field(default_factory=list)
    root: dict[str, str] = field(default_factory=dict)
    #: None puts a setting back to its default.
    settings: dict[str, str | None] = field(default_factory=dict)
    #: What no call can do, under the advice on how to get there.
    obstacles: dict[str, list[str]] = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return not (self.fields or self.root or self.settings or self.obstacles)

    @property
    def calls(self) -> list[Call]:
        return update_calls(self.index, self.settings, self.fields, self.root)

    @property
    def refusal(self) -> str:
        return ".\nAlso, ".join(f"{'; '.join(reasons)}. {advice}" for advice, reasons in self.obstacles.items())

    def obstruct(self, reason: str, advice: str = _REINDEX) -> None:
        self.obstacles.setdefault(advice, []).append(reason)


@dataclass(frozen=True)
class Past:
    """The versions before the wanted one. They tell a change that was never applied from one that was made locally."""

    #: Those that the index may not have left behind. Whatever has changed since any of them is still due.
    recent: Sequence[Definition]
    #: All of them, read only on demand. A value that one of them had is out of date, and not a local choice.
    every: Callable[[], Iterable[Definition]]


def conflicts(wanted: Table, found: Table) -> list[str]:
    """The fields that have another type, in words."""
    pairs = ((column, found.columns.get(name)) for name, column in wanted.columns.items())
    return [
        f"{ours.name} is {theirs.type}, not {ours.type}"
        for ours, theirs in pairs
        if theirs and theirs.type != ours.type
    ]


def gap_between(wanted: Definition, found: Definition, past: Past) -> Gap:
    gap = Gap(found.table)
    for reason in conflicts(wanted.table, found.table):
        gap.obstruct(reason)
    _compare_fields(gap, wanted.table, past)
    for name in sorted(wanted.table.options.keys() | found.table.options.keys()):
        if mappings.is_root_option(name):
            _compare_root_option(gap, name, wanted.table, past)
        elif name != PATTERNS:
            _compare_setting(gap, name, wanted.table, past)
    _compare_aliases(gap, wanted, found, past)
    if "data_stream" in wanted.body and "data_stream" not in found.body:
        gap.obstruct("it is not part of a data stream")
    if gap.calls:
        _check_room(gap)
    return gap


def _compare_fields(gap: Gap, wanted: Table, past: Past) -> None:
    plain = gap.index.copy()
    undo_server_choices(plain, wanted, completed=True)
    for name, column in wanted.columns.items():
        present = gap.index.columns.get(name)
        if present is None:
            gap.fields.append(column)
        elif present.type == column.type:
            _compare_parameters(gap, column, plain.columns[name], past)
    dropped = [each for old in past.recent for name, each in old.table.columns.items() if name not in wanted.columns]
    for name in dict.fromkeys(each.name for each in dropped if gap.index.columns.get(each.name) == each):
        gap.obstruct(f"the field {name} cannot be taken out of a mapping", f"Keep it in the template. Or: {REINDEX}")


def _compare_parameters(gap: Gap, wanted: Column, found: Column, past: Past) -> None:
    present = gap.index.columns[wanted.name]
    options = dict(present.options)
    for name in sorted(wanted.options.keys() | found.options.keys()):
        want, have = wanted.options.get(name), found.options.get(name)
        if want == have or not _is_parameter_due(wanted, name, have, past):
            continue
        if can_update(wanted.type, name, want):
            options.pop(name, None)
            options |= {} if want is None else {name: want}
        else:
            gap.obstruct(f"{name} of the field {wanted.name} is fixed at {_said(have)}, and cannot be {_said(want)}")
    if options != present.options:
        gap.fields.append(replace(present, options=options))


def _is_parameter_due(wanted: Column, name: str, have: str | None, past: Past) -> bool:
    recent = [old.table.columns.get(wanted.name) for old in past.recent]
    if any(column and column.options.get(name) != wanted.options.get(name) for column in recent):
        return True
    if None in recent and parameters.is_shown_as_given(wanted.type, name):
        return True
    return any(
        (column := old.table.columns.get(wanted.name)) and column.options.get(name) == have for old in past.every()
    )


def _compare_root_option(gap: Gap, name: str, wanted: Table, past: Past) -> None:
    want, have = wanted.options.get(name), gap.index.options.get(name)
    if want == have:
        return
    if name in _COLLECTIONS:
        want = _with_local_entries(name, want, have, [wanted, *(old.table for old in past.every())])
    changed = any(old.table.options.get(name) != wanted.options.get(name) for old in past.recent)
    if want == have or not (changed or any(old.table.options.get(name) == have for old in past.every())):
        return
    value = root_values([name], Table("", options={name: want} if want else {}), gap.index)
    # Derived fields are merged, and nothing takes one away.
    lingers = name == "derived" and _entries(have).keys() - _entries(want).keys()
    if value and not lingers and not fixed_at_creation(name, "table"):
        gap.root |= value
    else:
        gap.obstruct(f"{name} is fixed at {_said(have)}, and cannot be {_said(want)}")


def _with_local_entries(name: str, want: str | None, have: str | None, versions: Sequence[Table]) -> str | None:
    """The wanted entries, and around them those that no version has had. The order of dynamic templates counts."""
    known = {key for version in versions for key in _entries(version.options.get(name))}
    entries: Json = {}
    for key, value in _entries(have).items():
        entries |= _entries(want) if key in known else {key: value}
    entries |= _entries(want)
    if not entries:
        return None
    return as_text([{key: value} for key, value in entries.items()] if name == "dynamic_templates" else entries)


def _entries(text: str | None) -> Json:
    value = from_text(text or "{}")
    parts = value if isinstance(value, list) else [value]
    return {key: entry for part in parts if isinstance(part, dict) for key, entry in part.items()}


def _compare_setting(gap: Gap, name: str, wanted: Table, past: Past) -> None:
    want, have = settings.value_in(wanted.options, name), settings.value_in(gap.index.options, name)
    if want == have or not settings.shows(gap.index.options, name):
        return
    static = settings.is_static(name)
    outdated = any(settings.value_in(old.settings, name) == have for old in past.every())
    # A sort changes no answer, and any other fixed setting of this kind may be what a later field needs.
    essential = settings.is_essential(name) and not name.startswith("sort.")
    changed = any(settings.value_in(old.settings, name) != want for old in past.recent)
    if not (outdated or (essential and (changed or (static and want is not None)))):
        return
    if not static and (outdated or have is None):
        gap.settings[name] = wanted.options.get(name)
        return
    path, reason = index_path(gap.index.name), f"the setting {name} is {_said(have)}, not {_said(want)}"
    if not static:
        gap.obstruct(f"{reason}, by a local change", f"Set it with PUT {path}/_settings, and run this again")
    elif settings.is_final(name):
        gap.obstruct(reason)
    else:
        gap.obstruct(
            reason,
            f"Make that change yourself, which may need the index closed (POST {path}/_close, PUT {path}/_settings, "
            f"POST {path}/_open), and run this again. If it is to hold for the documents that are there, reindex: "
            f"{REINDEX}",
        )


def _compare_aliases(gap: Gap, wanted: Definition, found: Definition, past: Past) -> None:
    """Which indices an alias stands for decides where an application reads and writes, so that is left to a person."""
    want, have = wanted.aliases_of(found.name), found.aliases_of(found.name)
    before = [old.aliases_of(found.name) for old in past.recent if old is not NOTHING]
    for name in sorted(want.keys() | have.keys()):
        if want.get(name) != have.get(name) and any(old.get(name) != want.get(name) for old in before):
            path = f"{index_path(found.name)}/_alias{index_path(name)}"
            call = f"PUT {path} {json.dumps(want[name])}" if name in want else f"DELETE {path}"
            gap.obstruct(f"the alias {name} has changed", f"Send {call} yourself, and run this again")


def _check_room(gap: Gap) -> None:
    """What would make the server refuse calls that are sound in themselves."""
    options, path = gap.index.options, index_path(gap.index.name)
    advice = f"Change that with PUT {path}/_settings, and run this again"
    for block in _METADATA_BLOCKS:
        if options.get(block) == "true":
            gap.obstruct(f"it has index.{block} set", advice)
    limit = {**options, **gap.settings}.get(_FIELD_LIMIT) or "1000"
    count = len(gap.index.columns.keys() | {column.name for column in gap.fields})
    count += len(_entries((options | gap.root).get("runtime")))
    if limit.isdecimal() and count > int(limit):
        gap.obstruct(f"it would have {count} fields, and index.{_FIELD_LIMIT} is {limit}", advice)


def _said(value: str | None) -> str:
    return "the default" if value is None else value

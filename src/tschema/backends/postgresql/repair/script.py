"""The steps of a repair while they are gathered, and the order in which they can run."""

import re
from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum, auto
from functools import cached_property
from typing import Any

from tschema.backends.postgresql.expressions.references import pieces_of
from tschema.backends.postgresql.names import split_signature
from tschema.backends.postgresql.options import parents_of
from tschema.backends.postgresql.repair.writing import Writer
from tschema.backends.postgresql.typenames import types_named
from tschema.model.difference import Repair
from tschema.model.schema import Function, Schema, Sequence, Type, View
from tschema.model.table import Table

#: A table, a view, a sequence, a type or a routine: its class and its name.
Subject = tuple[type, str]


class Phase(IntEnum):
    PREPARE = auto()
    RENAME = auto()
    DROP_REFERENCES = auto()
    DROP_PARTS = auto()
    #: Each object goes before those that it depends on.
    DROP_EARLY = auto()
    DROP_COLUMNS = auto()
    #: Each object comes after those that it depends on.
    BUILD = auto()
    OWNERS = auto()
    #: A partition has its indexes before it is attached, and before its parent's are made, or it would get others.
    INDEXES = auto()
    PARTS = auto()
    DETAILS = auto()
    #: What columns and defaults had to be turned away from first.
    DROP_LATE = auto()
    DROP_NAMESPACES = auto()


class Script:
    def __init__(self, expected: Schema, actual: Schema) -> None:
        self.expected = expected
        self.actual = actual
        self.write = Writer(expected, actual)
        self._steps: dict[Repair, tuple[Phase, Subject | None, int]] = {}
        #: What is being dropped, and what is being created: each as its class, its table and its name.
        self.dropped: set[tuple[type, str, str]] = set()
        self.created: set[tuple[type, str, str]] = set()

    def add(
        self, phase: Phase, sql: str, destructive: bool = False, remark: str = "", about: Any = None, rank: int = 0
    ) -> None:
        """`about` is the object by whose dependencies the step is placed."""
        subject = (type(about), about.name) if about else None
        self._steps.setdefault(Repair(sql, destructive, remark), (phase, subject, rank))

    def cannot(self, reason: str) -> None:
        self._steps[Repair(None, remark=reason)] = (Phase.DETAILS, None, 0)

    def comment(self, part: Any, table: str = "", destructive: bool = False) -> None:
        self.add(Phase.DETAILS, self.write.comment(part, table), destructive)

    @cached_property
    def _owned(self) -> list[dict[tuple[str, str] | None, Sequence]]:
        return [{each.owner: each for each in schema.sequences.values()} for schema in (self.expected, self.actual)]

    @cached_property
    def with_policies(self) -> list[str]:
        """The tables whose SQL can read others."""
        return [name for name, table in self.actual.tables.items() if table.policies]

    @cached_property
    def with_children(self) -> set[str]:
        tables = self.actual.tables.values()
        return {each.name for each in tables if each.partition_by} | {
            name for each in tables for name in parents_of(each.options)
        }

    def sequences_of(self, table: str, column: str) -> tuple[Sequence | None, Sequence | None]:
        """The sequence that a column should own, and the one that it does."""
        return self._owned[0].get((table, column)), self._owned[1].get((table, column))

    def _build_depths(self) -> "_Depths":
        """The server checks a routine's body when it is created, so what that names comes first, if it can."""
        subjects = [subject for phase, subject, _ in self._steps.values() if subject and phase is Phase.BUILD]
        routines = (self.expected.functions[name] for kind, name in subjects if kind is Function)
        if not any(map(_checked_text, routines)):
            return _Depths(self.expected)
        depths = _Depths(self.expected, bodies=True)
        for subject in subjects:
            depths.of(subject)
        if not depths.circular and not self.expected.namespaces:
            return depths
        remark = "a body may name what comes later, or what only another search path finds"
        self.add(Phase.PREPARE, "SET check_function_bodies = false", remark=remark)
        return _Depths(self.expected)

    def in_order(self) -> list[Repair]:
        wanted, found = self._build_depths(), _Depths(self.actual)

        def place(step: Repair) -> tuple[int, ...]:
            phase, subject, rank = self._steps[step]
            if subject is None:
                return phase, 0, rank
            return phase, wanted.of(subject) if phase is Phase.BUILD else -found.of(subject), rank

        return sorted(self._steps, key=place)


class _Depths:
    """For each object, the length of the longest chain of others that it depends on."""

    def __init__(self, schema: Schema, bodies: bool = False) -> None:
        self._schema = schema
        self._bodies = bodies
        self._open: set[Subject] = set()
        self.circular = False
        groups = (schema.types, schema.sequences, schema.tables, schema.views, schema.functions)
        self._objects: dict[Subject, Any] = {
            (type(each), name): each for group in groups for name, each in group.items()
        }
        self._named: defaultdict[str, list[Subject]] = defaultdict(list)
        writer = Writer(schema)
        for kind, name in self._objects:
            plain = split_signature(name)[0] if kind is Function else name
            for spelling in {plain, writer.name(plain)}:
                self._named[spelling].append((kind, name))
        self._owned = {each.owner: each.name for each in schema.sequences.values()}
        self._known: dict[Subject, int] = {}

    def of(self, subject: Subject) -> int:
        if subject in self._open:
            self.circular = True
            return 0
        if subject not in self._known:
            self._open.add(subject)
            needed = self._needs(self._objects[subject]) if subject in self._objects else ()
            others = {other for name, kinds in needed for other in self._named.get(name, ()) if other[0] in kinds}
            self._known[subject] = max((self.of(other) + 1 for other in others - {subject}), default=0)
            self._open.remove(subject)
        return self._known[subject]

    def _needs(self, part: Any) -> Iterable[tuple[str, tuple[type, ...]]]:
        types: set[str] = set()
        pieces = pieces_of(part, None)
        if isinstance(part, Table):
            yield from ((name, (Table,)) for name in (part.partition_of or "", *parents_of(part.options)))
            for column in part.columns.values():
                types.add(column.type)
                pieces += pieces_of(column, None)
                if column.identity == "serial":
                    yield self._owned.get((part.name, column.name), ""), (Sequence,)
        elif isinstance(part, Type):
            types = {part.base or "", *(field.type for field in part.fields)}
        elif isinstance(part, Function):
            types = types_named(f"{split_signature(part.name)[1]}, {part.options.get('stype', '')}", part.returns)
            text = f"{part.arguments} {part.returns}"
            text += f" {_checked_text(part)} {_checked_text(part).lower()}" if self._bodies else ""
            yield from ((name, (Type, Table, View, Function, Sequence)) for name in _names_in(text))
            yield from ((part.options[key], (Function,)) for key in part.options if key.endswith("func"))
        yield from ((name.removesuffix("[]"), (Type, Table, View)) for name in types)
        for mention in (mention for piece in pieces for mention in piece.mentions(self._schema)):
            if mention.kind == "sequence" and (
                owner := getattr(self._schema.sequences.get(mention.name), "owner", None)
            ):
                yield owner[0], (Table,)  # The sequence goes with that table.
            yield mention.name, (Function,) if mention.kind == "function" else (Type, Table, View, Sequence)


def _checked_text(routine: Function) -> str:
    """The part of a body whose names must exist: all of one in SQL, and the declarations of one in PL/pgSQL."""
    if routine.language == "plpgsql":
        return " ".join(re.findall(r"\bdeclare\b(.*?)\bbegin\b", routine.body, re.IGNORECASE | re.DOTALL))
    return routine.body if routine.language == "sql" else ""


def _names_in(text: str) -> list[str]:
    name = r'(?:\w+|"[^"]+")'
    return re.findall(rf"{name}\.{name}", text) + re.findall(name, text)

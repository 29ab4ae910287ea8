"""Checks that a SQL schema has the same logical shape as a Cassandra one.

Temporal's tables are matched through the bundled mapping. Any others are matched by name.
"""

from dataclasses import replace

from tschema.compare.schemas import Comparison, Note
from tschema.compare.unchecked import UncheckedScope, is_whole_kind
from tschema.model.difference import Difference
from tschema.model.records import is_bookkeeping
from tschema.model.schema import Schema, Unchecked
from tschema.model.table import Column, Index, IndexKey, Table
from tschema.model.version import ZERO, Version
from tschema.temporal.parity.mapping import CassandraTable, Counterpart, SqlTable, TableMapping, load_mapping
from tschema.temporal.parity.types import can_hold, family, type_at

#: Tables with these names in one keyspace mark it as Temporal's, even when one of them has been lost.
_LANDMARKS = frozenset({"executions", "history_node", "history_tree", "namespaces_by_id"})
_UNKNOWN = "No counterpart is known."


def parity(canonical: Schema, mirror: Schema, release: Version | None = None) -> Comparison:
    """How `mirror`, a SQL schema, departs from `canonical`, a Cassandra one.

    `release` is the Temporal release that both are meant for: SQL gained a few tables and columns later than Cassandra
    did. By default it is told from the newest of those that `mirror` has. No repair can be made from the differences.
    """
    mapping = load_mapping() if len(_LANDMARKS & canonical.tables.keys()) > 1 else TableMapping()
    check = _Check(canonical, mirror, mapping, release or _release_shown(mirror, mapping))
    check.run()
    listed = [*canonical.unchecked, *mirror.unchecked]
    unchecked = [entry for entry in listed if not is_whole_kind(entry)]
    unread, differences = UncheckedScope(canonical, mirror), []
    for difference in check.differences:
        if cause := unread.cause(difference):
            reason = f"it looks {difference.change}, but not everything was read: {cause.reason}"
            unchecked.append(Unchecked(difference.kind, reason, difference.table, difference.name, cause.location))
        else:
            differences.append(difference)
    scope = Note("parity covers tables, columns, kinds of type and primary keys, not indexes, defaults or constraints")
    return Comparison(tuple(differences), tuple(unchecked), (*check.notes(), scope), canonical, mirror)


def _release_shown(mirror: Schema, mapping: TableMapping) -> Version:
    present = [(entry, mirror.tables[name]) for name, entry in mapping.sql.items() if name in mirror.tables]
    releases = [entry.since for entry, _ in present]
    releases += [
        each.since for entry, table in present for name, each in entry.columns.items() if name in table.columns
    ]
    return max(filter(None, releases), default=ZERO)


class _Check:
    def __init__(self, canonical: Schema, mirror: Schema, mapping: TableMapping, release: Version) -> None:
        self.canonical = canonical
        self.mirror = mirror
        self.mapping = mapping
        self.release = release
        self.differences: list[Difference] = []
        #: For each heading and reason, the columns that it is about, by table; none where it is about the whole table.
        self._noted: dict[tuple[str, str], dict[str, list[str]]] = {}
        #: The Cassandra columns, by table, that some SQL column is meant to mirror.
        self._claimed: set[tuple[str, str]] = set()

    def run(self) -> None:
        tables = [table for table in self.canonical.tables.values() if not is_bookkeeping(table.name)]
        entries = {table.name: _by_name(table) for table in tables if table.name not in self.mapping.cassandra}
        entries |= self.mapping.sql
        for entry in entries.values():
            self._check_entry(entry)
        for table in tables:
            if known := self.mapping.cassandra.get(table.name):
                self._check_canonical(table, known)
        for name in self.mirror.tables:
            if name not in entries and not is_bookkeeping(name):
                self._note("only in SQL", _UNKNOWN, name)

    def notes(self) -> list[Note]:
        """One for each reason."""
        notes = []
        for (heading, reason), tables in sorted(self._noted.items(), key=lambda item: item[0][0]):
            places = (f"{table} ({', '.join(columns)})" if columns else table for table, columns in tables.items())
            notes.append(Note(f"{heading}: {', '.join(places)}. {reason}"))
        return notes

    def _note(self, heading: str, reason: str, table: str, *columns: str) -> None:
        self._noted.setdefault((heading, reason), {}).setdefault(table, []).extend(columns)

    def _due(self, since: Version | None) -> bool:
        return since is None or self.release >= since

    def _check_entry(self, entry: SqlTable) -> None:
        table, source = self.mirror.tables.get(entry.name), self.canonical.tables.get(entry.table or "")
        # A missing table or column is reported itself, and not again as a Cassandra column that nothing mirrors.
        self._claimed.update((entry.table or "", name) for name in entry.cassandra_columns)
        if entry.table is None:
            if table:
                self._note("only in SQL", entry.note, entry.name)
        elif entry.optional:
            if table or source:
                self._note("not compared", entry.optional, entry.name)
        elif source is None or not _has_room(entry, source):
            if table:
                self.differences.append(Difference("extra", "table", entry.name, entry.name, actual=table))
        elif table:
            self._check_table(entry, table, source)
        elif self._due(entry.since):
            self.differences.append(
                Difference("missing", "table", entry.name, entry.name, self._outline(entry, source))
            )
        else:
            self._note("not in SQL yet", f"It came with Temporal {entry.since}.", entry.name)

    def _outline(self, entry: SqlTable, source: Table) -> Table:
        wanted = (self._wanted(name, counterpart, source) for name, counterpart in entry.columns.items())
        return Table(entry.name, {column.name: column for column in wanted if column}, location=source.location)

    def _wanted(self, name: str, counterpart: Counterpart, source: Table) -> Column | None:
        """The SQL column as Cassandra's would have it; None if Cassandra has nothing for it to mirror."""
        path = next((path for path in counterpart.paths if path.partition(".")[0] in source.columns), None)
        if path is None:
            return None
        column = source.columns[path.partition(".")[0]]
        data_type = counterpart.holds or type_at(path, source, self.canonical) or column.type
        return Column(name, str(data_type), options={"mirrors": f"{source.name}.{path}"}, location=column.location)

    def _check_table(self, entry: SqlTable, table: Table, source: Table) -> None:
        columns = dict(entry.columns)
        mapped = {name for other in self.mapping.sql.values() if other.table == source.name for name in other.columns}
        for name in table.columns:
            if name in columns:
                continue
            if name in source.columns and name not in mapped:
                # Both sides gained it after the mapping was written.
                columns[name] = Counterpart((name,))
                self._claimed.add((source.name, name))
            else:
                self._note("only in SQL", _UNKNOWN, table.name, name)
        for name, counterpart in columns.items():
            self._check_column(table, name, counterpart, source)
            if counterpart.why and name in table.columns:
                self._note("differs by design", counterpart.why, table.name, name)
        if table.primary_key != entry.key:
            index = table.primary_index
            keys = tuple(map(IndexKey, entry.key))
            wanted = Index(index.name if index else "primary key", keys, unique=True, constraint="primary")
            if index:
                self.differences.append(
                    Difference("changed", "index", table.name, index.name, wanted, index, ("keys",))
                )
            else:
                self.differences.append(Difference("missing", "index", table.name, wanted.name, wanted))

    def _check_column(self, table: Table, name: str, counterpart: Counterpart, source: Table) -> None:
        wanted, found = self._wanted(name, counterpart, source), table.columns.get(name)
        if wanted is None:
            if found and counterpart.paths:
                self.differences.append(Difference("extra", "column", table.name, name, actual=found))
        elif found is None:
            if self._due(counterpart.since):
                self.differences.append(Difference("missing", "column", table.name, name, wanted))
            else:
                self._note("not in SQL yet", f"It came with Temporal {counterpart.since}.", table.name, name)
        elif not self._fits(found, counterpart, source):
            self.differences.append(Difference("changed", "column", table.name, name, wanted, found, ("type",)))

    def _fits(self, column: Column, counterpart: Counterpart, source: Table) -> bool:
        paths = [path for path in counterpart.paths if path.partition(".")[0] in source.columns]
        types = [type_at(path, source, self.canonical) for path in paths]
        if counterpart.holds:
            return all(types) and family(column.type, self.mirror) == counterpart.holds
        return all(data_type and can_hold(column.type, data_type, self.mirror) for data_type in types)

    def _check_canonical(self, table: Table, known: CassandraTable) -> None:
        if table.primary_key != known.key:
            wanted, found = (_primary_index(key) for key in (known.key, table.primary_key))
            self.differences.append(Difference("changed", "index", table.name, wanted.name, wanted, found, ("keys",)))
        if known.unmirrored:
            self._note("only in Cassandra", known.unmirrored, table.name)
            return
        for column in table.columns.values():
            if (table.name, column.name) in self._claimed:
                continue
            if why := known.unmirrored_columns.get(column.name):
                self._note("only in Cassandra", why, table.name, column.name)
            else:
                wanted_column = replace(column, options={"mirrored_by": "nothing"})
                self.differences.append(Difference("missing", "column", table.name, column.name, wanted_column))


def _primary_index(columns: tuple[str, ...]) -> Index:
    return Index("Cassandra's primary key", tuple(map(IndexKey, columns)), unique=True, constraint="primary")


def _by_name(table: Table) -> SqlTable:
    columns = {name: Counterpart((name,)) for name in table.columns}
    return SqlTable(table.name, table.name, key=table.primary_key, columns=columns)


def _has_room(entry: SqlTable, source: Table) -> bool:
    """Whether the Cassandra table, at its version, has anywhere to keep this SQL table's values."""
    values = [name for name in entry.cassandra_columns if name not in source.primary_key]
    return not values or any(name in source.columns for name in values)

"""What a statement costs a table with rows, on MySQL 8.0.29 and later.

The server picks one algorithm for a whole ALTER TABLE, so what a clause costs depends on the clauses beside it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from tschema.backends.base.cost import effective, losses, row_writes, says, split_type
from tschema.backends.mysql.charsets import SERVER_DEFAULT, bytes_per_character, charset_of
from tschema.backends.mysql.datatypes import COLLATED, INTEGERS, base_name
from tschema.model.action import Action
from tschema.model.cost import Blocks, Cost
from tschema.model.schema import Schema
from tschema.model.table import Check, Column, Index, Table
from tschema.syntax.lexer import tokenize

_DIALECT = "mysql"
_PARTITION_COPIES = ("by", "remove")
#: Text may be taken as the bytes that it is stored as.
_AS_BYTES = {
    "varchar": "varbinary", "tinytext": "tinyblob", "text": "blob", "mediumtext": "mediumblob",
    "longtext": "longblob",
}  # fmt: skip
_PARTITION_MOVES = ("reorganize", "coalesce", "rebuild", "optimize", "repair")


class _Work(IntEnum):
    INSTANT = 0
    #: Only the catalog changes, but not by the instant algorithm.
    METADATA = 1
    INDEX = 2
    #: In place, and writes go on.
    REBUILD = 3
    COPY = 4


@dataclass(frozen=True)
class _Clause:
    action: Action
    work: _Work
    reason: str
    #: It blocks writes even in place.
    locks: bool = False
    #: It adds or drops a stored column, which takes a rebuild unless the whole statement is instant.
    reshapes: bool = False
    #: It adds a virtual column, or an expression index, which is built on a hidden one.
    adds_virtual: bool = False
    #: It names the table's character set, which takes a rebuild beside any change to a column or an index.
    sets_charset: bool = False


def costs(actions: Sequence[Action], before: Schema, settings: Mapping[str, str]) -> list[Cost]:
    actions = effective(actions)
    found = []
    for name in dict.fromkeys(action.table for action in actions if action.table):
        table = before.tables.get(name) or Table(name)
        own = [action for action in actions if action.table == name]
        clauses = [clause for action in own if (clause := _judge(action, own, table, before, settings))]
        found += _together(clauses, table)
    found += [
        Cost(action.table, destroys=True, reason="dropping a partition", action=action)
        for action in actions
        if action.options.get("partition") == "drop"
    ]
    return [*found, *_reading(actions, settings), *row_writes(actions), *losses(actions)]


def _reading(actions: Sequence[Action], settings: Mapping[str, str]) -> Iterator[Cost]:
    """What keeps writers out of a table that it only reads."""
    locks_rows = not settings.get("transaction_isolation", "").startswith("read")
    for action in actions:
        options = action.options
        if (
            "reads" in options
            and locks_rows
            and options["source"].lower() != "dual"
            and "information_schema." not in options["source"].lower()
        ):
            reason = f"copying its rows to {action.table}"
            yield Cost(options["source"], scans=True, blocks="writes", reason=reason, action=action)
        elif options.get("partition") == "exchange" and not says(action, "WITHOUT VALIDATION", _DIALECT):
            reason = "checking the incoming rows against the partition's bound"
            yield Cost(action.table, scans=True, blocks="writes", reason=reason, action=action)


def _together(clauses: list[_Clause], table: Table) -> list[Cost]:
    stated = {key: value.lower() for clause in clauses for key, value in clause.action.options.items()}
    algorithm, lock = stated.get("algorithm"), stated.get("lock")
    instant = all(clause.work == _Work.INSTANT for clause in clauses) and algorithm not in ("inplace", "copy")
    if not instant or _has_fulltext(table) or table.options.get("row_format", "").lower() == "compressed":
        clauses = [replace(c, work=max(c.work, _Work.REBUILD)) if c.reshapes else c for c in clauses]
    if any(c.action.kind in ("column", "index") and "implied" not in c.action.flags for c in clauses):
        clauses = [replace(c, work=max(c.work, _Work.REBUILD)) if c.sets_charset else c for c in clauses]
    dropped = {c.action.name for c in clauses if (c.action.verb, c.action.kind) == ("drop", "index")}
    kept = {name: index for name, index in table.indexes.items() if name not in dropped or _is_functional(index)}
    clauses = [_among_others(clause, clauses, replace(table, indexes=kept), instant) for clause in clauses]
    if clauses and algorithm == "copy" and all(clause.work < _Work.COPY for clause in clauses):
        clauses.append(_Clause(clauses[0].action, _Work.COPY, "ALGORITHM=COPY"))
    found = []
    for clause in clauses:
        blocks: Blocks | None = "writes" if clause.locks or clause.work == _Work.COPY else None
        reason = clause.reason
        if lock in ("shared", "exclusive"):
            blocks, reason = "writes" if lock == "shared" else "reads and writes", f"{reason} with LOCK={lock.upper()}"
        if clause.work >= _Work.INDEX or blocks:
            rewrites = clause.work >= _Work.REBUILD
            found.append(Cost(table.name, rewrites, clause.work == _Work.INDEX, blocks, False, reason, clause.action))
    return found


def _among_others(clause: _Clause, clauses: list[_Clause], table: Table, instant: bool) -> _Clause:
    """A clause that could be done in place, where the table or the rest of the statement forces a copy."""
    reshapes = {other.action.verb for other in clauses if other.reshapes and other.work == _Work.INSTANT}
    instant_reshape = reshapes and not (clause.adds_virtual and "drop" in reshapes)
    # The hidden columns behind expression indexes come last, in the order of the indexes' names. Shifting one copies.
    newcomer = f"{clause.action.name}!".lower() if clause.action.kind == "index" else ""
    shifts_hidden = any(_is_functional(i) and f"{name}!".lower() > newcomer for name, i in table.indexes.items())
    if clause.work == _Work.COPY:
        return clause
    if _engine(table) != "innodb" and _moves_data(clause):
        obstacle = "on a table that is not InnoDB"
    elif clause.adds_virtual and table.partition_by and not instant:
        obstacle = "on a partitioned table"
    elif clause.adds_virtual and any(says(other.action, "WITH VALIDATION", _DIALECT) for other in clauses):
        obstacle = "WITH VALIDATION"
    elif clause.work == _Work.REBUILD and _has_fulltext(table):
        obstacle = "on a table with a FULLTEXT index"
    elif shifts_hidden and not instant_reshape and (clause.adds_virtual or clause.reshapes):
        obstacle = "on a table with expression indexes"
    elif clause.work == _Work.REBUILD and _shifts_virtual(clause.action, table):
        obstacle = "ahead of a virtual column"
    elif any(_clashes(clause, other) for other in clauses):
        obstacle = "beside the statement's other changes"
    elif clause.work == _Work.REBUILD and any(index.method == "spatial" for index in table.indexes.values()):
        return replace(clause, locks=True, reason=f"{clause.reason} on a table with a SPATIAL index")
    else:
        return clause
    return replace(clause, work=_Work.COPY, reason=f"{clause.reason} {obstacle}")


def _moves_data(clause: _Clause) -> bool:
    """Whether an engine that changes only its catalog in place has to copy the table."""
    action = clause.action
    if clause.sets_charset or (action.kind in ("column", "index") and action.verb in ("create", "drop")):
        return True
    return clause.work >= (_Work.METADATA if (action.verb, action.kind) == ("alter", "column") else _Work.INDEX)


def _clashes(clause: _Clause, other: _Clause) -> bool:
    """A virtual column is added or dropped in place only beside some kinds of change."""
    drops = _drops_virtual(clause.action)
    if not (drops or clause.adds_virtual):
        return False
    changes = (other.action.verb, other.action.kind) in (("alter", "column"), ("alter", "index"), ("rename", "index"))
    if other.work == _Work.REBUILD or (changes and other.work == _Work.METADATA):
        return True
    return drops and other.action.verb == "create" and (other.reshapes or (other.adds_virtual and other.locks))


def _shifts_virtual(action: Action, table: Table) -> bool:
    """Whether adding, dropping or moving a column gives a virtual column another position."""
    if action.kind != "column" or not (action.verb == "drop" or "positioned" in action.flags):
        return False
    order = _order_after(action, table)
    return any(
        _is_virtual(column) and order[at : at + 1] != [name] for at, (name, column) in enumerate(table.columns.items())
    )


def _order_after(action: Action, table: Table) -> list[str]:
    order = [name for name in table.columns if name != action.name]
    if action.verb != "drop":
        anchor = list(tokenize(action.clause or "FIRST", _DIALECT))[-1].value.lower()
        order.insert(next((at + 1 for at, name in enumerate(order) if name.lower() == anchor), 0), action.name or "")
    return order


def _has_fulltext(table: Table) -> bool:
    return any(index.method == "fulltext" for index in table.indexes.values())


def _is_functional(index: Index) -> bool:
    return len(index.columns) < len(index.keys)


def _is_virtual(column: object) -> bool:
    return isinstance(column, Column) and column.is_virtual


def _drops_virtual(action: Action) -> bool:
    return action.verb == "drop" and _is_virtual(action.before)


def _judge(
    action: Action, statement: list[Action], table: Table, schema: Schema, settings: Mapping[str, str]
) -> _Clause | None:
    old, new, name = action.before, action.after, action.name
    match action.verb, action.kind:
        case "create", "column" if isinstance(new, Column):
            return _add_column(action, new)
        case "drop", "column":
            indexed = any(name in index.columns for index in table.indexes.values())
            work = _Work.METADATA if indexed else _Work.INSTANT
            return _Clause(action, work, f"dropping the column {name}", reshapes=not _is_virtual(old))
        case "alter", "column" if isinstance(old, Column) and isinstance(new, Column):
            return _change_column(action, old, new, table, schema)
        case "alter", "column" if changes_type(action, schema):
            return _Clause(action, _Work.COPY, f"changing the type of {name}")
        case "create", "index" if isinstance(new, Index):
            return _add_index(action, new, statement, table)
        case "drop", "index":
            return _drop_index(action, statement, table)
        case "alter" | "rename", "index" if "implied" not in action.flags:
            return _Clause(action, _Work.METADATA, f"changing the index {name}")
        case "create", "foreign_key":
            checked = settings.get("foreign_key_checks") not in ("0", "off", "false")
            return _Clause(action, _Work.COPY if checked else _Work.METADATA, f"adding the foreign key {name}")
        case "create" | "alter", "check" if _is_enforced(new) and not _is_enforced(old):
            return _Clause(action, _Work.COPY, f"enforcing the check {name}")
        case "drop", "foreign_key":
            return _Clause(action, _Work.METADATA, f"dropping the foreign key {name}")
        case "alter", "table":
            return _alter_table(action, table, schema)
        case "maintain", _ if "partition" in action.options:
            return _alter_table(action, table, schema)
        case "maintain", _ if name in ("optimize", "force", "order by"):
            return _Clause(action, _Work.COPY if name == "order by" else _Work.REBUILD, name.upper())
    return _Clause(action, _Work.INSTANT, f"changing {name}") if action.clause else None


def _is_enforced(check: object) -> bool:
    return isinstance(check, Check) and check.valid and "not_enforced" not in check.options


def _add_column(action: Action, column: Column) -> _Clause:
    if _is_virtual(column):
        return _Clause(action, _Work.INSTANT, f"adding the virtual column {column.name}", adds_virtual=True)
    if column.generated:
        return _Clause(action, _Work.COPY, f"adding the stored generated column {column.name}")
    if column.identity:
        return _Clause(action, _Work.REBUILD, f"adding the auto-increment column {column.name}", True, True)
    if (column.default or "").startswith("("):
        return _Clause(action, _Work.COPY, f"adding {column.name}, whose default is an expression")
    return _Clause(action, _Work.INSTANT, f"adding the column {column.name}", reshapes=True)


def _add_index(action: Action, index: Index, statement: list[Action], table: Table) -> _Clause:
    if index.constraint == "primary":
        return _Clause(action, _Work.REBUILD, "adding a primary key")
    if index.method in ("fulltext", "spatial"):
        first = index.method == "fulltext" and not _has_fulltext(table) and "FTS_DOC_ID" not in table.columns
        reason = f"adding the {index.method.upper()} index {index.name}"
        return _Clause(action, _Work.REBUILD if first else _Work.INDEX, reason, locks=True)
    if _is_functional(index):
        return _Clause(action, _Work.INDEX, f"adding the expression index {index.name}", True, adds_virtual=True)
    added = {other.name for other in statement if other.verb == "create" and _is_virtual(other.after)}
    if added.intersection(index.columns):
        return _Clause(action, _Work.INDEX, f"adding the index {index.name} together with its virtual column", True)
    return _Clause(action, _Work.INDEX, f"adding the index {index.name}")


def _drop_index(action: Action, statement: list[Action], table: Table) -> _Clause:
    is_primary = (action.name or "").upper() == "PRIMARY"
    if not is_primary and not ((key := _stand_in_key(table)) and key.name == action.name):
        return _Clause(action, _Work.METADATA, f"dropping the index {action.name}")
    # A unique key on NOT NULL columns can take the primary key's place as the order in which rows are stored.
    added = (other.after for other in statement if other.verb == "create" and isinstance(other.after, Index))
    required = {name for name, column in table.columns.items() if not column.nullable}
    for other in statement:
        if isinstance(other.after, Column):
            (required.discard if other.after.nullable else required.add)(other.after.name)
    what = "the primary key" if is_primary else f"the key {action.name}, which stands in for a primary key"
    if any(index.constraint == "primary" or (index.unique and required >= set(index.columns)) for index in added):
        return _Clause(action, _Work.REBUILD, f"replacing {what}")
    return _Clause(action, _Work.COPY, f"dropping {what}")


def _stand_in_key(table: Table) -> Index | None:
    """Where there is no primary key, InnoDB takes the first unique key on NOT NULL columns for one."""
    required = {name for name, column in table.columns.items() if not column.nullable and not _is_virtual(column)}
    whole = (
        index
        for index in table.indexes.values()
        if all(key.column in required and not key.prefix for key in index.keys)
    )
    return None if table.primary_index else next((index for index in whole if index.unique), None)


def members(type_: str) -> list[str] | None:
    """The values of an ENUM or a SET."""
    if not type_.startswith(("enum(", "set(")):
        return None
    return [token.value for token in tokenize(type_, _DIALECT) if token.kind == "string"]


def member_bytes(type_: str, count: int) -> int:
    if type_.startswith("enum"):
        return 1 if count < 256 else 2
    return 8 if count > 32 else (count + 7) // 8


def _collation(column: Column, table: Table, schema: Schema) -> str:
    return column.collation or table.options.get("collation") or schema.options.get("collation") or SERVER_DEFAULT


def changes_type(action: Action, before: Schema) -> bool:
    """Whether a column's stored values must be converted. If its old definition is not known, they may have to be."""
    old, new = action.before, action.after
    if isinstance(old, Column) and isinstance(new, Column):
        return _converts(old, new, before.tables.get(action.table or "") or Table(""), before)
    return says(action, "MODIFY", _DIALECT) or says(action, "CHANGE", _DIALECT)


def _converts(old: Column, new: Column, table: Table, schema: Schema) -> bool:
    collations = [_collation(column, table, schema) for column in (old, new)]
    charsets = tuple(map(charset_of, collations))
    (old_base, old_size), (new_base, new_size) = split_type(old.type), split_type(new.type)
    indexed = any(old.name in index.columns for index in table.indexes.values())
    if _AS_BYTES.get(old_base) == new_base:
        held, room = (old_size or (1,))[0] * bytes_per_character(collations[0]), (new_size or (1,))[0]
        fits = old_base != "varchar" or (held <= room and (held < 256) == (room < 256))
        return indexed or not fits
    recodes = charsets[0] != charsets[1] and charsets != ("utf8mb3", "utf8mb4")
    if collations[0] != collations[1] and old_base.endswith(("char", "text")) and (indexed or recodes):
        return True
    if (before := members(old.type)) is not None and (after := members(new.type)) is not None:
        same_size = member_bytes(old.type, len(before)) == member_bytes(new.type, len(after))
        return not (old.type[0] == new.type[0] and after[: len(before)] == before and same_size)
    if old_base == new_base and old_base in ("varchar", "varbinary") and old_size and new_size:
        widths = [1 if old_base == "varbinary" else bytes_per_character(each) for each in collations]
        return new_size < old_size or (old_size[0] * widths[0] < 256) != (new_size[0] * widths[1] < 256)
    return old_base != new_base if base_name(old.type) in INTEGERS else old.type != new.type


def _change_column(action: Action, old: Column, new: Column, table: Table, schema: Schema) -> _Clause:
    if _converts(old, new, table, schema):
        return _Clause(action, _Work.COPY, f"changing the type of {old.name}")
    if _squeezed(old.generated) != _squeezed(new.generated) or old.stored != new.stored:
        return _Clause(action, _Work.COPY, f"changing the expression of {old.name}")
    if new.identity and not old.identity:
        return _Clause(action, _Work.COPY, f"making {old.name} auto-increment")
    if new.options.get("srid") not in (None, old.options.get("srid")):
        return _Clause(action, _Work.COPY, f"checking the SRID of {old.name}")
    if new.nullable and (key := _stand_in_key(table)) and old.name in key.columns:
        return _Clause(action, _Work.COPY, f"making {old.name} nullable, whose key stands in for a primary key")
    if old.identity and not new.identity:
        return _Clause(action, _Work.COPY, f"taking AUTO_INCREMENT from {old.name}")
    if "positioned" in action.flags and _order_after(action, table) != list(table.columns):
        return _Clause(action, _Work.REBUILD, f"moving the column {old.name}")
    if old.nullable != new.nullable:
        return _Clause(action, _Work.REBUILD, f"making {old.name} {'nullable' if new.nullable else 'NOT NULL'}")
    in_place = members(old.type) is None and (old.type, old.collation) != (new.type, new.collation)
    return _Clause(action, _Work.METADATA if in_place else _Work.INSTANT, f"changing the column {old.name}")


def _squeezed(expression: str | None) -> list[str]:
    tokens = tokenize(expression or "", _DIALECT)
    return [token.value.lower() for token in tokens if token.text not in "()" and not token.text.startswith("_utf8")]


def _alter_table(action: Action, table: Table, schema: Schema) -> _Clause:
    options, after = action.options, action.after if isinstance(action.after, Table) else table
    if "convert" in options:
        texts = (column for column in table.columns.values() if base_name(column.type) in COLLATED)
        if not table.columns or any(_collation(column, table, schema) != options["convert"] for column in texts):
            return _Clause(action, _Work.COPY, "converting the character set")
    if options.get("partition") in _PARTITION_COPIES:
        return _Clause(action, _Work.COPY, "changing the partitioning")
    spreads = options.get("partition") == "add" and not (table.partition_by or "range").startswith(("range", "list"))
    if options.get("partition") in _PARTITION_MOVES or spreads or says(action, "ADD PARTITION PARTITIONS", _DIALECT):
        return _Clause(action, _Work.REBUILD, "moving rows between partitions", locks=True)
    if options.get("engine", _engine(after)).lower() != _engine(table):
        return _Clause(action, _Work.COPY, "changing the engine")
    if options.get("encryption", table.options.get("encryption", "n")) != table.options.get("encryption", "n"):
        return _Clause(action, _Work.COPY, "changing the encryption")
    if option := next((name for name in ("engine", "row_format", "key_block_size") if name in options), None):
        return _Clause(action, _Work.REBUILD, f"setting {option.upper()}")
    if options.keys() & {"convert", "charset", "collate"}:
        return _Clause(action, _Work.METADATA, "setting the character set", sets_charset=True)
    return _Clause(action, _Work.METADATA, "changing the table")


def _engine(table: Table) -> str:
    return table.options.get("engine", "innodb").lower()

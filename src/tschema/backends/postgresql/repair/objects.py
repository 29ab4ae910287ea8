"""Creating and dropping each kind of object, and dropping one to create it again with all that hangs on it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tschema.backends.editing import references_to
from tschema.backends.postgresql.expressions.references import GROUPS, Piece, parts_of, users
from tschema.backends.postgresql.names import literal, quote, split_signature
from tschema.backends.postgresql.options import IDENTITIES, INDEX_COMMENT, PARENT_INDEX, parents_of
from tschema.backends.postgresql.repair.script import Phase, Script
from tschema.backends.postgresql.repair.writing import check_definition
from tschema.backends.postgresql.typenames import types_named, usual_storage
from tschema.model.schema import Extension, Function, Schema, Sequence, Type, View
from tschema.model.table import Check, Column, ForeignKey, Index, Policy, Table, Trigger

_GROUP_OF = dict(zip((Column, Index, ForeignKey, Check, Trigger, Policy), GROUPS.values(), strict=True))
#: What keeps a column that it reads from getting another type.
BOUND_TO_A_TYPE = ("view", "policy", "trigger", "column", "function")
_TRIGGER_STATES = {None: "ENABLE", "disabled": "DISABLE", "always": "ENABLE ALWAYS", "replica": "ENABLE REPLICA"}


def ancestors(schema: Schema, name: str) -> list[Table]:
    line = [schema.tables[name]] if name in schema.tables else []
    for table in line:
        parents = [table.partition_of] if table.partition_of else parents_of(table.options)
        line += [schema.tables[each] for each in parents if each in schema.tables and all(each != t.name for t in line)]
    return line[1:]


def counterpart(schema: Schema, part: Any, table: str) -> Any:
    """The object of the same kind and name in a schema."""
    if group := _GROUP_OF.get(type(part)):
        parts = getattr(schema.tables.get(table) or schema.views.get(table), group, {})
        return parts.get(part.name) if isinstance(parts, dict) else None
    return getattr(schema, f"{type(part).__name__.lower()}s").get(part.name)


def key_of(part: Any, table: str) -> tuple[type, str, str]:
    return type(part), table if type(part) in _GROUP_OF else "", part.name


def create(script: Script, new: Any, table: str = "", again: bool = False) -> None:
    """With `again` it follows a DROP, and so is commented out along with that."""
    if new is None or key_of(new, table) in script.created:
        return
    script.created.add(key_of(new, table))
    again, write = again or key_of(new, table) in script.dropped, script.write
    match new:
        case Extension():
            script.add(Phase.PREPARE, f"CREATE EXTENSION IF NOT EXISTS {quote(new.name)}", rank=2)
        case Table() if not all(column.type for column in new.columns.values()):
            script.cannot(f"{new.name} is made from a query, and the types of its columns are not all known")
        case Table():
            _create_table(script, new)
        case Column():
            _add_column(script, table, new, again)
        case View():
            script.add(Phase.BUILD, write.view(new), again, about=new)
            for _, part in parts_of(new):
                create(script, part, new.name, again)
        case Sequence():
            _create_sequence(script, new, again)
        case Type():
            script.add(Phase.BUILD, write.user_type(new), again, about=new)
            for check in new.checks:
                script.add(Phase.BUILD, f"ALTER {write.reference(new)} ADD {check_definition(check)}", again, about=new)
            members: list[Any] = [*new.fields, *new.checks]
            comment_members(script, new, [member for member in members if member.comment], again)
        case Function():
            create_routine(script, new, again=again)
        case _:
            _add_part(script, table, new, again)
    if getattr(new, "comment", None):
        script.comment(new, table, again)


def create_routine(script: Script, routine: Function, replacing: bool = False, again: bool = False) -> None:
    script.add(Phase.BUILD, script.write.routine(routine, replacing), again, about=routine)


def comment_members(script: Script, holder: Type, members: list[Any], again: bool = False) -> None:
    for member in members:
        if isinstance(member, Column):
            script.comment(member, holder.name, again)
        else:
            text = literal(member.comment) if member.comment else "NULL"
            script.add(
                Phase.DETAILS,
                f"COMMENT ON CONSTRAINT {quote(member.name)} ON {script.write.reference(holder)} IS {text}",
                again,
            )


def _create_table(script: Script, table: Table) -> None:
    """A partition is made as a table of its own and then attached, so that its indexes get the right names."""
    write = script.write
    members = [write.column(column, script.sequences_of(table.name, name)[0]) for name, column in table.columns.items()]
    members += map(check_definition, checks_to_inherit(script, table.name))
    if (key := table.primary_index) and not table.partition_by:
        members.append(write.key_definition(key))
    script.add(Phase.BUILD, write.table(table, members), about=table)
    join_parents(script, table, parents_of(table.options))
    for name in ("row_security", "force_row_security", "replica_identity"):
        if name in table.options or (name == "row_security" and table.row_security):
            switch(script, table, name)
    for column in table.columns.values():
        script.created.add(key_of(column, table.name))
        tune_column(script, table.name, column, [f"options.{name}" for name in column.options])
        if column.comment:
            script.comment(column, table.name)
    for _, part in parts_of(table):
        create(script, part, table.name)


def checks_to_inherit(script: Script, table: str) -> list[Check]:
    """Those that its parents have already. A table must have them too before it can join."""
    checks = [(parent.name, check) for parent in ancestors(script.expected, table) for check in parent.checks.values()]
    there = (check for parent, check in checks if counterpart(script.actual, check, parent))
    return list({check.name: check for check in there if "no_inherit" not in check.options}.values())


def join_parents(script: Script, table: Table, parents: list[str], again: bool = False) -> None:
    name, rank = script.write.name(table.name), 1 - 2 * len(ancestors(script.expected, table.name))
    if table.partition_of:
        sql = f"ALTER TABLE {script.write.name(table.partition_of)} ATTACH PARTITION {name} {table.partition_bound}"
        script.add(Phase.INDEXES, sql, again, rank=rank)
    for parent in parents:
        script.add(Phase.INDEXES, f"ALTER TABLE {name} INHERIT {script.write.name(parent)}", again, rank=rank)


def switch(script: Script, table: Table, name: str) -> None:
    """Sets one of the things that CREATE TABLE has no clause for."""
    clauses = {
        "row_security": f"{'ENABLE' if table.row_security else 'DISABLE'} ROW LEVEL SECURITY",
        "force_row_security": f"{'' if name in table.options else 'NO '}FORCE ROW LEVEL SECURITY",
        "replica_identity": f"REPLICA IDENTITY {table.options.get(name, 'default').upper()}",
    }
    if name == "replica_identity" and (index := next((i for i in table.indexes.values() if name in i.options), None)):
        clauses[name] = f"REPLICA IDENTITY USING INDEX {quote(index.name)}"
    exposes = clauses[name].startswith(("DISABLE", "NO FORCE"))
    remark = "rows that the policies hide become visible" if exposes else ""
    script.add(Phase.DETAILS, f"ALTER TABLE {script.write.name(table.name)} {clauses[name]}", exposes, remark)


def tune_column(script: Script, table: str, column: Column, attributes: list[str], again: bool = False) -> None:
    """Sets the options that a column's definition does not hold."""
    name, options = script.write.name(table), column.options
    clauses = {
        "options.statistics": f"STATISTICS {options.get('statistics', -1)}",
        "options.storage": f"STORAGE {options.get('storage', usual_storage(column.type)).upper()}",
        "options.compression": f"COMPRESSION {options.get('compression', 'default')}",
    }
    for attribute in attributes:
        if attribute in clauses:
            script.add(
                Phase.DETAILS,
                f"ALTER TABLE ONLY {name} ALTER COLUMN {quote(column.name)} SET {clauses[attribute]}",
                again,
            )
        elif attribute == "options.not_null" and "not_null" in options:
            script.add(Phase.DETAILS, f"ALTER TABLE {name} ADD NOT NULL {quote(column.name)} NOT VALID", again)


def _add_column(script: Script, table: str, column: Column, again: bool) -> None:
    holder = script.expected.tables[table]
    kept = [parent for parent in ancestors(script.actual, table) if parent.name in script.expected.tables]
    if not any(column.name in script.expected.tables[parent.name].columns for parent in kept):
        definition = script.write.column(column, script.sequences_of(table, column.name)[0])
        unfilled = not (column.nullable or column.default or column.generated or column.identity)
        remark = "fails if the table has rows, since the column has no default" if unfilled else ""
        script.add(
            Phase.BUILD,
            f"ALTER TABLE {script.write.name(table)} ADD COLUMN {definition}",
            again,
            remark,
            holder,
            int(bool(column.generated)),
        )
    tune_column(script, table, column, [f"options.{name}" for name in column.options], again)


def is_identity(schema: Schema, sequence: Sequence) -> bool:
    table, column = sequence.owner or ("", "")
    found = schema.tables[table].columns.get(column) if table in schema.tables else None
    return found is not None and found.identity in IDENTITIES.values()


def _create_sequence(script: Script, sequence: Sequence, again: bool) -> None:
    if not is_identity(script.expected, sequence):
        script.add(Phase.BUILD, script.write.sequence(sequence), again, about=sequence)
        if sequence.owner:
            set_owner(script, sequence, again)
    table, column = sequence.owner or ("", "")
    if table in script.actual.tables and column in script.actual.tables[table].columns:
        name, start = quote(column), sequence.options.get("start", "1")
        sql = f"SELECT setval({literal(script.write.name(sequence.name))}, max({name})) FROM {script.write.name(table)}"
        if script.expected.tables[table].columns[column].identity and not sequence.options.get(
            "increment", ""
        ).startswith("-"):
            script.add(
                Phase.DETAILS, f"{sql} HAVING max({name}) >= {start}", again, "carries on after the rows that are there"
            )


def set_owner(script: Script, sequence: Sequence, again: bool = False) -> None:
    owner = f"{script.write.name(sequence.owner[0])}.{quote(sequence.owner[1])}" if sequence.owner else "NONE"
    script.add(
        Phase.OWNERS if sequence.owner else Phase.RENAME,
        f"ALTER {script.write.reference(sequence)} OWNED BY {owner}",
        again,
        rank=1,
    )


def _add_part(script: Script, table: str, part: Any, again: bool) -> None:
    sql, holder = script.write.part(part, table), script.expected.tables.get(table)
    if isinstance(part, Index):
        in_definition = (
            holder and not holder.partition_by and part.constraint == "primary" and (Table, "", table) in script.created
        )
        remark = "blocks writes to the table while the index is built" if table in script.actual.tables else ""
        if not in_definition:
            script.add(Phase.INDEXES, sql, again, remark, rank=-2 * len(ancestors(script.expected, table)))
        if holder and "replica_identity" in part.options:
            script.add(
                Phase.DETAILS,
                f"ALTER TABLE {script.write.name(table)} REPLICA IDENTITY USING INDEX {quote(part.name)}",
                again,
            )
        attach_index(script, table, part, again)
        if INDEX_COMMENT in part.options:
            comment_on_key_index(script, table, part, again)
    elif not _is_left_behind(script, table, part):
        script.add(Phase.PARTS, sql, again)
    if isinstance(part, Trigger) and "enabled" in part.options:
        set_trigger_state(script, table, part, again)


def comment_on_key_index(script: Script, table: str, key: Index, again: bool = False) -> None:
    script.comment(replace(key, constraint=None, comment=key.options.get(INDEX_COMMENT)), table, again)


def attach_index(script: Script, table: str, index: Index, again: bool = False) -> None:
    """The server attaches a partition's index unasked, unless the parent's was there or is made with ONLY."""
    parent = script.expected.tables[table].partition_of if table in script.expected.tables else None
    above = (
        script.expected.tables[parent].indexes.get(index.options.get(PARENT_INDEX, ""))
        if parent in script.expected.tables
        else None
    )
    if (
        parent
        and above
        and (not above.valid or (table in script.actual.tables and counterpart(script.actual, above, parent)))
    ):
        names = script.write.beside(above.name, parent), script.write.beside(index.name, table)
        script.add(Phase.PARTS, f"ALTER INDEX {names[0]} ATTACH PARTITION {names[1]}", again, rank=-1)


def _is_left_behind(script: Script, table: str, part: Any) -> bool:
    """A table that leaves its parent keeps the constraints that it had from there."""
    left = [
        each
        for each in ancestors(script.actual, table)
        if all(each.name != t.name for t in ancestors(script.expected, table))
    ]
    return isinstance(part, Check | ForeignKey) and any(counterpart(script.actual, part, each.name) for each in left)


def set_trigger_state(script: Script, table: str, trigger: Trigger, again: bool = False) -> None:
    state = _TRIGGER_STATES[trigger.options.get("enabled")]
    script.add(Phase.DETAILS, f"ALTER TABLE {script.write.name(table)} {state} TRIGGER {quote(trigger.name)}", again)


def drop(script: Script, old: Any, table: str = "") -> None:
    """Drops it, and what stands in the way. Whatever of that is expected is created again."""
    if key_of(old, table) in script.dropped:
        return
    script.dropped.add(key_of(old, table))
    wanted = counterpart(script.expected, old, table)
    for holder, dependant in list(_dependants(script, old, table, replaced=wanted is not None)):
        rebuild(script, dependant, holder)
    for key in old.foreign_keys.values() if isinstance(old, Table) else ():
        if key.parent not in script.expected.tables and (key.parent != old.name or old.partition_by):
            script.add(Phase.DROP_REFERENCES, script.write.drop(key, old.name), True)
    if _goes_unasked(script, old, table):
        return
    sql = script.write.drop(old, table)
    if isinstance(old, Column):
        script.add(Phase.DROP_COLUMNS, sql, True, rank=-1 if old.generated else 0)
    elif type(old) in _GROUP_OF:
        script.add(Phase.DROP_REFERENCES if isinstance(old, ForeignKey) else Phase.DROP_PARTS, sql, True)
    else:
        early = wanted is not None or isinstance(old, Table | View) or _uses_relation(script, old)
        script.add(Phase.DROP_EARLY if early else Phase.DROP_LATE, sql, True, about=old)


def rebuild(script: Script, old: Any, table: str = "") -> None:
    drop(script, old, table)
    create(script, counterpart(script.expected, old, table), table, again=True)


def _goes_unasked(script: Script, old: Any, table: str) -> bool:
    actual = script.actual
    if isinstance(old, Sequence) and old.owner:
        holder = script.expected.tables.get(old.owner[0])
        return is_identity(actual, old) or holder is None or old.owner[1] not in holder.columns
    if isinstance(old, Column):
        return any(old.name in parent.columns for parent in ancestors(actual, table))
    if isinstance(old, Check | ForeignKey):  # It becomes part of the one on the parent that its table joins.
        return any(counterpart(script.expected, old, parent.name) for parent in ancestors(script.expected, table))
    return isinstance(old, Index) and PARENT_INDEX in old.options


def _uses_relation(script: Script, old: Any) -> bool:
    if not isinstance(old, Function):
        return False
    names = {name.replace('"', "") for name in types_named(split_signature(old.name)[1], old.returns)}
    return "standard_body" in old.options or bool(
        names & script.actual.tables.keys() or names & script.actual.views.keys()
    )


def _dependants(script: Script, old: Any, table: str, replaced: bool) -> Iterator[tuple[str, Any]]:
    """What stands in the way of dropping an object or goes along with it, each with its table."""
    actual = script.actual
    match old:
        case Table():
            yield from ((name, actual.views[name]) for name in _viewers(script, old.name))
        case View():
            yield from (
                (holder or "", part) for _, holder, part in users(actual, script.with_policies, ("relation",), old.name)
            )
            for routine in actual.functions.values():
                if script.write.name(old.name) in types_named(split_signature(routine.name)[1], routine.returns):
                    yield "", routine
        case Column():
            yield from column_users(script, table, old.name, (*BOUND_TO_A_TYPE, "index", "check"))
            parts: list[Any] = [*actual.tables[table].indexes.values(), *actual.tables[table].foreign_keys.values()]
            yield from ((table, each) for each in parts if old.name in (*each.columns, *getattr(each, "include", ())))
        case Index() if table in actual.tables:
            yield from _index_dependants(actual, table, old)
        case Function() if replaced:
            for kind, holder, part in users(actual, actual.tables, ("function",), split_signature(old.name)[0]):
                if kind == "column" and not part.generated:
                    _reset_default(script, holder or "", part)
                elif kind not in ("table", "type"):
                    yield holder or "", part


def _index_dependants(actual: Schema, table: str, index: Index) -> Iterator[tuple[str, Any]]:
    for child in actual.tables.values() if actual.tables[table].partition_by else ():
        for own in child.indexes.values() if child.partition_of == table else ():
            if own.options.get(PARENT_INDEX) == index.name:
                yield child.name, own
    for child, key in references_to(actual, table) if index.unique and not index.predicate else ():
        if set(key.parent_columns) == set(index.columns):
            yield child.name, key


def _viewers(script: Script, table: str) -> Iterator[str]:
    word = script.write.plain(table).lower().replace('"', '""')
    for view in script.actual.views.values():
        mentions = Piece(view.query, None, "query").mentions(script.actual) if word in view.query.lower() else ()
        if any(each.name == table for each in mentions):
            yield view.name


def column_users(script: Script, table: str, column: str, kinds: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    found = users(script.actual, dict.fromkeys([table, *script.with_policies]), ("column",), table, column)
    yield from ((holder or "", part) for kind, holder, part in found if kind in kinds)
    for trigger in script.actual.tables[table].triggers.values():
        if column in trigger.events[-1].removeprefix("update of ").split(", "):
            yield table, trigger


def _reset_default(script: Script, table: str, column: Column) -> None:
    alter = f"ALTER TABLE ONLY {script.write.name(table)} ALTER COLUMN {quote(column.name)}"
    script.add(Phase.DROP_PARTS, f"{alter} DROP DEFAULT", True)
    if (wanted := counterpart(script.expected, column, table)) and wanted.default:
        script.add(Phase.PARTS, f"{alter} SET DEFAULT {wanted.default}", True)

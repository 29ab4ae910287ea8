"""Changing a table, or one of its parts, in place where the server can."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from tschema.backends.postgresql.expressions.inference import INTEGERS
from tschema.backends.postgresql.names import quote
from tschema.backends.postgresql.options import IDENTITIES, INDEX_COMMENT, NOT_PARAMETERS, PARENT_INDEX, parents_of
from tschema.backends.postgresql.repair import objects
from tschema.backends.postgresql.repair.script import Phase, Script
from tschema.backends.postgresql.repair.writing import check_definition, collate, deferrable, parameter_list, words
from tschema.model.schema import View
from tschema.model.table import Column, ForeignKey, Index, Policy, Table, Trigger

_COPY = "make a new table and copy the rows"
_VARCHAR = re.compile(r"text|character varying(?:\((\d+)\))?")


def set_parameters(script: Script, subject: str, wanted: Table | View | Index, changed: Collection[str]) -> set[str]:
    """Sets the storage parameters among the attributes that differ. Gives the other attributes."""
    names = [
        name
        for each in sorted(changed)
        if (name := each.removeprefix("options.")) != each and name not in NOT_PARAMETERS
    ]
    if values := {name: wanted.options[name] for name in names if name in wanted.options}:
        script.add(Phase.DETAILS, f"ALTER {subject} SET {parameter_list(values)}")
    if removed := [name for name in names if name not in wanted.options]:
        script.add(Phase.DETAILS, f"ALTER {subject} RESET ({', '.join(removed)})")
    return set(changed) - {f"options.{name}" for name in names}


def change_table(script: Script, wanted: Table, found: Table, changed: set[str]) -> None:
    subject = script.write.reference(wanted)
    changed = set_parameters(script, subject, wanted, changed)
    if "partition_by" in changed:
        script.cannot(f"how {wanted.name} is partitioned cannot be changed: {_COPY}")
    if "column_order" in changed:
        script.cannot(f"the columns of {wanted.name} cannot be put in another order: {_COPY}")
    if changed & {"partition_of", "partition_bound", "options.inherits"}:
        _change_parents(script, wanted, found)
    for name in ("row_security", "force_row_security", "replica_identity"):
        if changed & {name, f"options.{name}"}:
            objects.switch(script, wanted, name)
    if "options.unlogged" in changed:
        unlogged = "unlogged" in wanted.options
        remark = "rewrites the table" + (", and a crash then empties it" if unlogged else "")
        script.add(Phase.BUILD, f"ALTER {subject} SET {'UN' if unlogged else ''}LOGGED", unlogged, remark, wanted)
    if "options.access_method" in changed:
        method = quote(wanted.options.get("access_method", "heap"))
        script.add(Phase.DETAILS, f"ALTER {subject} SET ACCESS METHOD {method}", remark="rewrites the table")


def _change_parents(script: Script, wanted: Table, found: Table) -> None:
    name, parents = script.write.name(wanted.name), parents_of(found.options)
    if found.partition_of:
        sql = f"ALTER TABLE {script.write.name(found.partition_of)} DETACH PARTITION {name}"
        script.add(Phase.DROP_REFERENCES, sql, True, f"its rows leave {found.partition_of}")
    for parent in parents:
        script.add(
            Phase.DROP_REFERENCES,
            f"ALTER TABLE {name} NO INHERIT {script.write.name(parent)}",
            True,
            f"its rows leave {parent}",
        )
    held = {check for table in (found, *objects.ancestors(script.actual, found.name)) for check in table.checks}
    for check in objects.checks_to_inherit(script, wanted.name):
        if check.name not in held:
            script.add(Phase.OWNERS, f"ALTER TABLE {name} ADD {check_definition(check)}")
    objects.join_parents(script, wanted, parents_of(wanted.options), again=bool(found.partition_of or parents))


def change_column(script: Script, table: str, wanted: Column, found: Column, changed: set[str]) -> None:
    holder, name = script.expected.tables[table], script.write.name(table)
    inherited = any(wanted.name in parent.columns for parent in objects.ancestors(script.actual, table))

    def alter(clause: str, destructive: bool = False, remark: str = "", only: bool = False) -> None:
        sql = words(
            "ALTER TABLE",
            only and table in script.with_children and "ONLY",
            name,
            "ALTER COLUMN",
            quote(wanted.name),
            clause,
        )
        script.add(Phase.BUILD, sql, destructive or clause.startswith("DROP"), remark, holder)

    if changed & {"generated", "stored"}:
        version = int(re.sub(r"\D.*", "", script.actual.options.get("server_version", "")) or 0)
        if not wanted.generated and found.stored and version >= 13:
            alter("DROP EXPRESSION IF EXISTS")
        elif wanted.generated and found.generated and "stored" not in changed and version >= 17:
            alter(f"SET EXPRESSION AS ({wanted.generated})", remark="rewrites the table" if wanted.stored else "")
        elif not wanted.generated:
            script.cannot(
                f"{table}.{wanted.name} cannot stop being generated on this server: add a column and copy the values"
            )
        else:
            objects.rebuild(script, found, table)
            return
    was, will_be = (column.identity in IDENTITIES.values() for column in (found, wanted))
    retyped, had_default = bool(changed & {"type", "collation"}), bool(found.default or found.identity == "serial")
    sequence = script.sequences_of(table, wanted.name)[0]
    default = script.write.nextval(sequence) if sequence and wanted.identity == "serial" else wanted.default
    widens = _widens(found.type, wanted.type)
    new_default = bool(changed & {"default", "identity"}) or (retyped and not widens)
    if was and not will_be:
        script.add(Phase.DROP_PARTS, f"ALTER TABLE {name} ALTER COLUMN {quote(wanted.name)} DROP IDENTITY", True)
    if had_default and new_default and (not default or (retyped and not widens)):
        sql = f"ALTER TABLE ONLY {name} ALTER COLUMN {quote(wanted.name)} DROP DEFAULT"
        script.add(Phase.DROP_PARTS, sql, True)
    if retyped:
        users = list(objects.column_users(script, table, wanted.name, objects.BOUND_TO_A_TYPE))
        for user_table, user in users:
            objects.rebuild(script, user, user_table)
        using = not widens and not found.generated and not _VARCHAR.fullmatch(wanted.type)
        clause = words(
            "TYPE", wanted.type, collate(wanted.collation), using and f"USING {quote(wanted.name)}::{wanted.type}"
        )
        if not inherited:
            alter(
                clause, not widens or bool(users), "may rewrite the table" + ("" if widens else ", and change values")
            )
        changed = changed | {f"options.{each}" for each in wanted.options if each in ("storage", "compression")}
    if default and new_default:
        alter(f"SET DEFAULT {default}", was or (retyped and not widens), only=True)
    if changed & {"nullable", "options.not_null"} and "not_null" not in wanted.options:
        alter("DROP NOT NULL" if wanted.nullable else "SET NOT NULL")
    if will_be and "identity" in changed:
        alter(
            f"SET GENERATED {(wanted.identity or '').upper()}"
            if was
            else f"ADD {script.write.identity(wanted, sequence)}",
            had_default,
        )
    objects.tune_column(script, table, wanted, sorted(changed))


def _widens(old: str, new: str) -> bool:
    """Whether every value of the old type is one of the new."""
    if old in INTEGERS and new in INTEGERS:
        return INTEGERS.index(old) <= INTEGERS.index(new)
    before, after = _VARCHAR.fullmatch(old), _VARCHAR.fullmatch(new)
    return old == new or bool(before and after and (not after[1] or (before[1] and int(before[1]) <= int(after[1]))))


def change_part(script: Script, table: str, wanted: Any, found: Any, changed: set[str]) -> None:
    """An index, a constraint, a trigger or a policy."""
    alter, name = f"ALTER TABLE {script.write.name(table)}", quote(wanted.name)
    if isinstance(wanted, Index):
        _change_index(script, table, wanted, found, changed)
    elif changed == {"valid"} and wanted.valid:
        script.add(Phase.PARTS, f"{alter} VALIDATE CONSTRAINT {name}")
    elif changed == {"deferrable"} and isinstance(wanted, ForeignKey):
        script.add(Phase.PARTS, f"{alter} ALTER CONSTRAINT {name} {deferrable(wanted.deferrable) or 'NOT DEFERRABLE'}")
    elif changed == {"options.enabled"} and isinstance(wanted, Trigger):
        objects.set_trigger_state(script, table, wanted)
    elif changed == {"roles"} and isinstance(wanted, Policy):
        terms = script.write.policy_terms(replace(wanted, using=None, check=None))
        script.add(Phase.PARTS, f"ALTER {script.write.reference(wanted, table)} {terms}")
    else:
        objects.rebuild(script, found, table)


def _change_index(script: Script, table: str, wanted: Index, found: Index, changed: set[str]) -> None:
    subject, holder = f"INDEX {script.write.beside(wanted.name, table)}", script.expected.tables.get(table)
    partitioned = bool(holder and holder.partition_by)
    in_place = {"valid", "options.replica_identity", f"options.{PARENT_INDEX}", f"options.{INDEX_COMMENT}"}
    parameters = {each for each in changed if each.startswith("options.") and each[8:] not in NOT_PARAMETERS}
    if changed - in_place - (set() if partitioned else parameters) or (partitioned and "valid" in changed):
        objects.rebuild(script, found, table)
        return
    set_parameters(script, subject, wanted, changed)
    if "valid" in changed and wanted.valid:
        script.add(Phase.INDEXES, f"REINDEX {subject}", remark="blocks writes to the table while the index is built")
    elif "valid" in changed:
        script.cannot(f"index {wanted.name} is expected to be invalid, which no statement makes it")
    if holder and "options.replica_identity" in changed:
        objects.switch(script, holder, "replica_identity")
    if f"options.{INDEX_COMMENT}" in changed:
        objects.comment_on_key_index(script, table, wanted)
    if f"options.{PARENT_INDEX}" in changed:
        objects.attach_index(script, table, wanted)

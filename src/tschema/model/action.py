"""What a statement does, as a parser saw it. Resuming, merging and the migration rules read this."""

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Literal

from tschema.model.frozen import frozen
from tschema.model.kinds import Kind
from tschema.model.privileges import Holding
from tschema.model.refusal import Refusal, as_refusal
from tschema.model.schema import Extension, Function, Namespace, Sequence, Type, View
from tschema.model.table import Check, Column, ForeignKey, Index, Policy, Table, Trigger, no_options

SchemaObject = (
    Table | Column | Index | ForeignKey | Check | Trigger | Policy | View | Sequence | Type | Function | Extension
    | Namespace | Holding
)  # fmt: skip

DDL_VERBS = ("create", "alter", "rename", "drop", "truncate")
ROW_VERBS = ("insert", "update", "delete", "truncate")

Verb = Literal[
    # The schema.
    "create", "alter", "rename", "drop",
    # Rows. `insert` covers COPY; MERGE and REPLACE count as `update`.
    "insert", "update", "delete", "truncate",
    "begin", "commit", "rollback",
    # SET and PRAGMA: `name` is the setting, and `options["value"]` its value.
    "set",
    # VACUUM, CLUSTER, REINDEX, OPTIMIZE and the like: `name` is the command, in lower case.
    "maintain",
    # Understood, and with no bearing on the objects: GRANT, OWNER TO, LOCK TABLES.
    "other",
    # May do anything: a procedural block, a CALL, or a statement that was not understood.
    "opaque",
]  # fmt: skip

Flag = Literal[
    "if_exists", "if_not_exists", "or_replace", "cascade", "concurrently",
    # The schema was already so, and the statement's guard made it do nothing.
    "no_effect",
    # Its guard finds nothing in the model, which may lack the object.
    "assumed",
    # A consequence, not spelled out: the index that goes with a dropped column, what CASCADE reaches.
    "implied",
    # A constraint added NOT VALID; one being validated; one attached to an index that exists.
    "not_valid", "validate", "using_index",
    # An index or a key made with ONLY, which leaves out the partitions. A REFRESH that says WITH NO DATA.
    "only", "no_data",
    # A type change with a USING expression; MySQL's FIRST or AFTER; a NULL spelled out in MODIFY or CHANGE.
    "using", "positioned", "explicit_null",
    # A REFERENCES clause in a MySQL column definition, which the server ignores.
    "inline_references",
    # An UPDATE or DELETE with no WHERE; an INSERT with ON CONFLICT, IGNORE or IF NOT EXISTS.
    "unbounded", "upsert",
    # Running it twice does no harm: a procedural block so declared.
    "repeatable",
    # The statement is opaque, and this is the effect that the configuration declares for it.
    "declared",
    # An `other` whose whole effect is in the schema's privileges.
    "privileges",
    # It comes from inside a block or a call, which only the checks look into. A possible one is not in the model.
    "in_block", "possible",
    # An `other` that stands for a block or a call whose whole effect is in the actions after it.
    "followed",
    # The server will refuse it: `Action.refusal` says why. The model is left as it was.
    "refused",
]  # fmt: skip


@frozen
class Action:
    """One effect of a statement. An ALTER TABLE gives one for each clause; a CREATE TABLE gives one in all."""

    verb: Verb
    kind: Kind | None = None
    #: The table that is, or holds, the object. A rename gives the old names here and the new one in `after`.
    table: str | None = None
    name: str | None = None
    #: The object on each side of the action, where the model has it. A table here is a copy.
    before: SchemaObject | None = None
    after: SchemaObject | None = None
    flags: frozenset[Flag] = frozenset()
    #: Particulars such as MySQL's `algorithm` and `lock`, with lower-case keys.
    options: Mapping[str, str] = field(default_factory=no_options)
    #: The clause of an ALTER TABLE, as written.
    clause: str | None = None
    #: For an INSERT of literals only: each row, as column name to SQL literal.
    rows: tuple[Mapping[str, str], ...] = ()
    refusal: Refusal | None = None


def refused(action: Action, why: Refusal | str) -> Action:
    return replace(action, flags=action.flags | {"refused"}, refusal=as_refusal(why))

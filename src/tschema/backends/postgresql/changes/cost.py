"""What a statement costs a table with rows, on PostgreSQL 12 and later."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from tschema.backends.base.cost import effective, losses, row_writes, split_type
from tschema.backends.base.editing import index_uses, mentions
from tschema.backends.postgresql.changes.volatility import volatile_call
from tschema.backends.postgresql.expressions.queries import Normalizer
from tschema.backends.postgresql.expressions.terms import Field, peel
from tschema.model.action import Action
from tschema.model.cost import Blocks, Cost
from tschema.model.schema import Schema, Type
from tschema.model.table import Check, Column, ForeignKey, Index, Table
from tschema.syntax.lexer import SyntaxProblem, Token, tokenize

_DIALECT = "postgresql"
_ALL: Blocks = "reads and writes"
_TEXT = ("text", "character varying")
_ZONED = {"timestamp without time zone", "timestamp with time zone"}
_TIMES = (*_ZONED, "time without time zone", "time with time zone", "interval")
#: Changes after which the stored bytes mean the same.
_RELABELS = {
    ("cidr", "inet"), ("xml", "text"), ("bit", "bit varying"), ("text", "citext"), ("character varying", "citext"),
    ("citext", "text"), ("citext", "character varying"), ("text", "character varying"), ("character varying", "text"),
}  # fmt: skip
_UTC = ("utc", "utc0", "etc/utc", "gmt", "0", "+00:00", "zulu")
_MOVES = {
    "set_table_space": "SET TABLESPACE", "set_logged": "SET LOGGED", "set_un_logged": "SET UNLOGGED",
    "set_access_method": "SET ACCESS METHOD",
}  # fmt: skip
#: Clauses that let reads and writes go on.
_GENTLE = ("set_statistics", "set_rel_options", "reset_rel_options")


def costs(actions: Sequence[Action], before: Schema, settings: Mapping[str, str]) -> list[Cost]:
    actions = effective(actions)
    found = [
        replace(cost, action=action)
        for action in actions
        for cost in _of_action(action, actions, before, settings.get("timezone") in _UTC)
    ]
    return [*found, *row_writes(actions), *losses(actions)]


def _of_action(action: Action, statement: Sequence[Action], before: Schema, in_utc: bool) -> Iterator[Cost]:
    name = action.table
    table = before.tables.get(name or "") or Table(name or "")
    if "validate" in action.flags and name:
        yield Cost(name, scans=True, reason=f"validating {action.name}")
        return
    match action.verb, action.kind:
        case "create", "column" if isinstance(action.after, Column):
            yield _add_column(table, action.after, before)
        case "alter", "column":
            yield from _alter_column(action, table, before, in_utc)
        case "create", "index":
            yield _add_index(action, table)
        case "create", "check" | "foreign_key":
            yield from _add_constraint(action, statement)
        case "alter", "table":
            yield _alter_table(action, table)
        case "alter", "type":
            yield from _alter_domain(action, before)
        case "maintain", _:
            yield from _maintenance(action)
        case "create" | "alter", "trigger":
            yield Cost(name, blocks="writes", reason=f"changing the trigger {action.name}")
        case ("create", "table" | "view") | ("rename" | "alter", "index"):
            pass
        case "create" | "alter" | "rename" | "drop" | "truncate", _ if name and "concurrently" not in action.flags:
            yield Cost(name, blocks=_ALL, reason=f"changing the {action.kind or 'table'} {action.name or name}")


def _domains(type_: str, schema: Schema) -> list[Type]:
    """The domain of that name, and those that it is built on."""
    chain: list[Type] = []
    while (domain := schema.types.get(type_)) and domain.kind == "domain" and domain not in chain:
        chain.append(domain)
        type_ = domain.base or ""
    return chain


def _is_constrained(domains: list[Type]) -> bool:
    return any(domain.checks or not domain.nullable for domain in domains)


def _add_column(table: Table, column: Column, before: Schema) -> Cost:
    domains = _domains(column.type, before)
    default = column.default or next((domain.default for domain in domains if domain.default), None)
    if column.identity:
        reason = f"adding the {'serial' if column.identity == 'serial' else 'identity'} column {column.name}"
    elif column.generated and column.stored:
        reason = f"adding the stored generated column {column.name}"
    elif function := default and volatile_call(default, before):
        reason = f"adding {column.name}, whose default calls {function}() for each row"
    elif _is_constrained(domains):
        reason = f"adding {column.name}, whose domain has constraints"
    else:
        # NOT NULL with no default is never slow: the table is empty, or the first row fails it.
        return Cost(table.name, blocks=_ALL, reason=f"adding {column.name}")
    return Cost(table.name, True, blocks=_ALL, reason=reason)


def changes_type(action: Action, before: Schema) -> bool:
    return action.options.get("change") == "alter_column_type"


def _alter_column(action: Action, table: Table, before: Schema, in_utc: bool) -> Iterator[Cost]:
    old, new, name, change = action.before, action.after, action.name or "", action.options.get("change")
    if changes_type(action, before):
        reason = f"changing the type of {name}"
        if isinstance(old, Column) and isinstance(new, Column) and _is_relabelled(action, old, new, before, in_utc):
            yield Cost(table.name, scans=_is_rechecked(table, old, new), blocks=_ALL, reason=reason)
        else:
            yield Cost(table.name, True, blocks=_ALL, reason=reason)
    elif change == "set_expression":
        stored = not isinstance(old, Column) or old.stored
        yield Cost(table.name, stored, blocks=_ALL, reason=f"changing the expression of {name}")
    elif isinstance(new, Column) and not new.nullable and (not isinstance(old, Column) or old.nullable):
        scans = "not_valid" not in action.flags and not has_not_null_check(table, name)
        yield Cost(table.name, scans=scans, blocks=_ALL, reason=f"making {name} NOT NULL")
    elif change and change not in _GENTLE:
        yield Cost(table.name, blocks=_ALL, reason=f"changing the column {name}")


def has_not_null_check(table: Table, column: str) -> bool:
    """Whether a valid CHECK already proves that the column holds no NULL, which spares SET NOT NULL its scan."""
    for check in table.checks.values():
        words = [_word(token) for token in tokenize(check.expression, _DIALECT) if token.text not in "()"]
        tests = " ".join(words).split(" and ") if check.valid and "or" not in words else ()
        if f"{column} is not null" in tests:
            return True
    return False


def _word(token: Token) -> str:
    return token.value if token.kind == "quoted" else token.text.lower()


def _is_relabelled(action: Action, old: Column, new: Column, schema: Schema, in_utc: bool) -> bool:
    """Whether USING does no more than cast the column, and each cast on the way to the new type keeps the bytes."""
    casts: list[str] = []
    if "using" in action.options:
        try:
            value, casts = peel(Normalizer(schema).expression(action.options["using"]))
        except (SyntaxProblem, RecursionError):
            return False
        if not isinstance(value, Field) or value.name != old.name:
            return False
    return all(_keeps_bytes(*pair, schema, in_utc) for pair in pairwise([old.type, *casts, new.type]))


def _keeps_bytes(old: str, new: str, schema: Schema, in_utc: bool) -> bool:
    if old == new:
        return True
    if _is_constrained(domains := _domains(new, schema)):
        return False
    new = (domains[-1].base or new) if domains else new
    if domains := _domains(old, schema):
        # The server does not see a domain's length or precision.
        old = split_type(domains[-1].base or old)[0]
    (old_base, old_size), (new_base, new_size) = split_type(old), split_type(new)
    if in_utc and {old_base, new_base} == _ZONED:
        return new_size in ((), (6,))
    if old_base != new_base:
        return (old_base, new_base) in _RELABELS and not new_size
    if old_base in _TIMES:
        return (new_size or (6,)) >= (old_size or (6,))
    if old_base.removesuffix("[]") not in ("numeric", "character varying", "bit varying"):
        return old_size == new_size
    grows = bool(old_size) and new_size[:1] >= old_size[:1] and new_size[1:] == old_size[1:]
    return not new_size or (grows and not old_base.endswith("[]"))


def _is_rechecked(table: Table, old: Column, new: Column) -> bool:
    """Without a rewrite the server still checks the column's constraints again, and rebuilds some of its indexes."""
    if any(check.valid and mentions(check.expression, old.name, _DIALECT) for check in table.checks.values()):
        return True
    bases = {split_type(old.type)[0], split_type(new.type)[0]}
    same_order = old.collation == new.collation and not ("citext" in bases or bases == _ZONED)
    indexes = [index for index in table.indexes.values() if index_uses(index, old.name, _DIALECT)]
    return any(not same_order or index.predicate or len(index.columns) < len(index.keys) for index in indexes)


def _add_index(action: Action, table: Table) -> Cost:
    if "using_index" in action.flags:
        return Cost(table.name, blocks=_ALL, reason=f"attaching the index {action.name}")
    is_constraint = isinstance(action.after, Index) and action.after.constraint
    lock: Blocks | None = None if "concurrently" in action.flags else _ALL if is_constraint else "writes"
    return Cost(table.name, scans=True, blocks=lock, reason=f"building the index {action.name}")


def _add_constraint(action: Action, statement: Sequence[Action]) -> Iterator[Cost]:
    constraint, reason = action.after, f"checking the rows against {action.name}"
    scans = isinstance(constraint, Check | ForeignKey) and constraint.valid
    if not isinstance(constraint, ForeignKey):
        yield Cost(action.table, scans=scans, blocks=_ALL, reason=reason)
        return
    # A reference in the definition of a new column with no default has only NULLs to check, and the server knows.
    for column in (other.after for other in statement if other.verb == "create" and "implied" in action.flags):
        if isinstance(column, Column) and column.name in constraint.columns:
            scans = scans and bool(column.default or column.generated or column.identity)
    yield Cost(action.table, scans=scans, blocks="writes", reason=reason)
    yield Cost(constraint.parent, scans=scans, blocks="writes", reason=reason)


def _alter_table(action: Action, table: Table) -> Cost:
    change = action.options.get("change", "")
    if move := _MOVES.get(change):
        # The model holds no tablespace.
        unchanged = change != "set_table_space" and action.before is not None and action.before == action.after
        return Cost(table.name, not (unchanged or table.partition_by), blocks=_ALL, reason=move)
    if change == "attach_partition":
        return Cost(table.name, scans=True, blocks=_ALL, reason="checking the rows against the partition's bound")
    if not change or change in _GENTLE or "concurrently" in action.flags:
        return Cost(table.name, reason="changing the table")
    return Cost(
        action.options.get("parent", table.name),
        blocks="writes" if "trig" in change else _ALL,
        reason="changing the table",
    )


def _new_domain_checks(action: Action) -> list[Check]:
    """The constraints that an ALTER DOMAIN adds, and checks at once."""
    old, new = action.before, action.after
    known = {check.name for check in old.checks} if isinstance(old, Type) else set()
    return [check for check in new.checks if check.valid and check.name not in known] if isinstance(new, Type) else []


def _alter_domain(action: Action, before: Schema) -> Iterator[Cost]:
    for check in _new_domain_checks(action):
        for table in before.tables.values():
            if any(column.type == action.name for column in table.columns.values()):
                yield Cost(table.name, scans=True, blocks="writes", reason=f"checking the rows against {check.name}")


def _maintenance(action: Action) -> Iterator[Cost]:
    command = action.name or ""
    if command in ("vacuum full", "cluster"):
        yield Cost(action.table, True, blocks=_ALL, reason=command.upper())
    elif command.startswith("reindex"):
        # It takes an exclusive lock on each index, and the planner opens them all.
        yield Cost(action.table, scans=True, blocks=None if "concurrently" in action.flags else _ALL, reason="REINDEX")

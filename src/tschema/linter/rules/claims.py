"""Rules that hold the schema to what `tschema.yaml` claims about it."""

from collections.abc import Iterator

from tschema.config.settings import Cardinality, Severity
from tschema.linter import expressions
from tschema.linter.rule import SQL, Example, Problem, Rule
from tschema.linter.rules.keys import add_unique_sql
from tschema.linter.rules.references import USERS
from tschema.linter.subject import Subject, holds_one_row
from tschema.linter.wording import columns_of
from tschema.model.table import ForeignKey
from tschema.model.wording import listed

_PROFILES = "CREATE TABLE profiles (id bigint PRIMARY KEY, user_id bigint NOT NULL {}REFERENCES users);"


@Rule(
    "domain-coverage",
    "Domains and tables disagree",
    SQL,
    "error",
    why="The domains are the map of the schema. A table that is not on it has no owner and no place in the report.",
    fix="Correct the list of domains in tschema.yaml.",
    quiet="No domains are declared. The bundled domains of Temporal say nothing about a user's own tables.",
    example=Example(
        f"{USERS}\nCREATE TABLE posts (id bigint PRIMARY KEY);", USERS, config="domains:\n  Accounts: [users]"
    ),
    claim="domains",
    needs_whole_schema=True,
    changes_table=False,
)
def domain_coverage(subject: Subject) -> Iterator[Problem]:
    """A table is in no domain, or a domain names a table that does not exist."""
    domains = subject.config.domains
    if all(domain.bundled for domain in domains):
        return
    placed = {table for domain in domains for table in domain.tables}
    for table in subject.tables:
        if table.name not in placed:
            yield Problem(f"{table.name} is in no domain.", table.name)
    for domain in domains:
        for name in domain.tables:
            if name not in subject.schema.tables and name not in subject.schema.views:
                detail = f"The domain {domain.name} names {name}, which does not exist."
                yield Problem(detail, name, location=domain.location)


def _claimed_keys(subject: Subject, claim: Cardinality) -> list[ForeignKey]:
    child = subject.schema.tables.get(claim.child)
    keys = [key for key in child.foreign_keys.values() if key.parent == claim.parent] if child else []
    return [key for key in keys if not claim.columns or set(key.columns) == set(claim.columns)]


@Rule(
    "cardinality",
    "Relationship differs from its claim",
    SQL,
    "error",
    why="Code that trusts the claim breaks on the rows that the schema really allows.",
    fix="Change the constraint, or the claim.",
    quiet="The claim fits one foreign key, which is unique for 1:1 and not unique for 1:N.",
    example=Example(
        _PROFILES.format(""),
        _PROFILES.format("UNIQUE "),
        given=USERS,
        config='conventions:\n  cardinality:\n    - {parent: users, child: profiles, kind: "1:1"}',
    ),
    claim="cardinality",
    needs_whole_schema=True,
    changes_table=False,
)
def cardinality(subject: Subject) -> Iterator[Problem]:
    """A claimed pair has no foreign key, or 1:1 is claimed of one that is not unique. It is a warning if 1:N is
    claimed of a unique one, if `columns` is empty, or if the claim fits several."""
    for claim in subject.claims.cardinality:
        keys, pair = _claimed_keys(subject, claim), f"{claim.child} to {claim.parent}"
        about = (claim.child, claim.columns or (), claim.parent, claim.location)
        if claim.columns == ():
            fix = "Name the foreign key's columns, or leave `columns` out."
            yield Problem(f"The claim from {pair} has an empty list of columns.", *about, "warning", fix)
        elif not keys:
            yield Problem(f"A relationship is claimed from {pair}, but there is no such foreign key.", *about)
        elif len(keys) > 1:
            detail = f"The claim from {pair} fits {listed(key.name for key in keys)}."
            yield Problem(detail, *about, "warning", "Give the claim `columns`, to say which is meant.")
        elif subject.is_unique(subject.schema.tables[claim.child], keys[0].columns) != (claim.kind == "1:1"):
            state = "not unique" if claim.kind == "1:1" else "unique"
            detail = f"{claim.kind} is claimed, but {columns_of(claim.child, keys[0].columns)} is {state}."
            severity: Severity | None = None if claim.kind == "1:1" else "warning"
            yield Problem(detail, claim.child, keys[0].columns, claim.parent, keys[0].location, severity)


@Rule(
    "undocumented-relationship",
    "Relationship has no explanation",
    SQL,
    "note",
    why="The conventions ask that each foreign key say why it exists.",
    fix="Add an entry with a `why` under conventions.cardinality.",
    quiet="A claim with a `why` fits that foreign key and no other.",
    example=Example(
        "CREATE TABLE likes (user_id bigint REFERENCES users);",
        "CREATE TABLE posts (user_id bigint REFERENCES users);",
        given=USERS,
        config="conventions:\n  require_relationship_notes: true\n  cardinality:\n"
        '    - {parent: users, child: posts, kind: "1:N", why: A post has one author.}',
    ),
    claim="require_relationship_notes",
    changes_table=False,
)
def undocumented_relationship(subject: Subject) -> Iterator[Problem]:
    """A foreign key has no `why` among the `cardinality` claims."""
    if not subject.claims.require_relationship_notes:
        return
    fits = [(claim.child, _claimed_keys(subject, claim)) for claim in subject.claims.cardinality if claim.why]
    explained = {(child, keys[0].name) for child, keys in fits if len(keys) == 1}
    for table, key in subject.foreign_keys:
        if (table.name, key.name) not in explained:
            detail = f"Nothing says why {columns_of(table.name, key.columns)} refers to {key.parent}."
            yield Problem(detail, table.name, key.columns, location=key.location)


@Rule(
    "natural-key",
    "Natural key is not enforced",
    SQL,
    "error",
    why="The application takes these columns to identify a row, but two rows can share them.",
    fix="Remove any duplicates, then add the unique key. Building it can block writes, so pick a quiet time.",
    quiet="A unique index, partial or not, has exactly those columns.",
    example=Example(
        "CREATE TABLE users (id bigint PRIMARY KEY, email text NOT NULL);",
        "CREATE TABLE users (id bigint PRIMARY KEY, email text NOT NULL UNIQUE);",
        config="conventions:\n  natural_keys:\n    users: [email]",
    ),
    claim="natural_keys",
)
def natural_key(subject: Subject) -> Iterator[Problem]:
    """No unique index has exactly the columns that `natural_keys` lists."""
    for claim in subject.claims.natural_keys:
        table = subject.schema.tables.get(claim.table)
        if not table or not table.columns.keys() >= set(claim.columns):
            continue
        unique = (index for index in table.indexes.values() if index.unique)
        if not any(expressions.key_columns(index, table, subject.dialect) == set(claim.columns) for index in unique):
            detail = f"{columns_of(table.name, claim.columns)} is claimed as a key, but no unique index says so."
            yield Problem(detail, table.name, claim.columns, sql=add_unique_sql(subject, table, claim.columns))


@Rule(
    "singleton-table",
    "One-row table can hold more",
    SQL,
    "note",
    why="Once a second row gets in, which of them a query reads is left to chance.",
    fix="Give it a unique NOT NULL column, and a CHECK that pins that column to one value.",
    quiet="A CHECK pins a unique column to a constant, or a unique index is on a constant.",
    example=Example(
        "CREATE TABLE settings (id integer PRIMARY KEY, theme text);",
        "CREATE TABLE settings (id integer PRIMARY KEY CHECK (id = 1), theme text);",
        config="conventions:\n  singleton_tables: [settings]",
    ),
    claim="singleton_tables",
)
def singleton_table(subject: Subject) -> Iterator[Problem]:
    """Nothing limits one of the `singleton_tables` to one row."""
    for table in subject.tables:
        if table.name in subject.claims.singleton_tables and not holds_one_row(table, subject.dialect):
            yield Problem(f"{table.name} should hold one row, but nothing stops a second.", table.name)


@Rule(
    "stale-claim",
    "Configuration names something that does not exist",
    SQL,
    "error",
    why="The claim checks nothing, so the rule behind it is silent whatever the schema does.",
    fix="Correct the name in tschema.yaml, or remove the claim.",
    quiet="Every table and column that tschema.yaml names exists.",
    example=Example(
        "CREATE TABLE setting (id integer PRIMARY KEY CHECK (id = 1));",
        "CREATE TABLE settings (id integer PRIMARY KEY CHECK (id = 1));",
        config="conventions:\n  singleton_tables: [settings]",
    ),
    needs_whole_schema=True,
    changes_table=False,
)
def stale_claim(subject: Subject) -> Iterator[Problem]:
    """`tenant_table`, `global_tables`, `singleton_tables`, `small_tables`, `natural_keys` or `exclusive_arcs` names a
    table or a column that the schema lacks. Under `tables` or `relationships`, that is a note."""
    claims, tables = subject.claims, subject.schema.tables
    for key, names in (
        ("tenant_table", [claims.tenant_table] if claims.tenant_table else []),
        ("global_tables", claims.global_tables),
        ("singleton_tables", claims.singleton_tables),
        ("small_tables", claims.small_tables),
    ):
        for name in names:
            if name not in tables:
                yield Problem(f"{key} names {name}, which does not exist.", name, name=key)
    for key, sets in (("natural_keys", claims.natural_keys), ("exclusive_arcs", claims.exclusive_arcs)):
        for claim in sets:
            if claim.table not in tables or not tables[claim.table].columns.keys() >= set(claim.columns):
                detail = f"{key} names {columns_of(claim.table, claim.columns)}, which does not exist."
                yield Problem(detail, claim.table, claim.columns, key, claim.location)
    yield from _stale_descriptions(subject)


def _stale_descriptions(subject: Subject) -> Iterator[Problem]:
    config, schema = subject.config, subject.schema
    named = [("tables", table, tuple(notes.columns)) for table, notes in config.tables.items()]
    for link in config.relationships:
        named += [("relationships", link.child, link.columns), ("relationships", link.parent, link.parent_columns)]
    for key, name, columns in dict.fromkeys(named):
        table = schema.tables.get(name)
        absent = tuple(column for column in columns if table and column not in table.columns)
        if absent or not (table or name in schema.views):
            what = columns_of(name, absent) if absent else name
            detail = f"`{key}` names {what}, which does not exist, so the report leaves that out."
            yield Problem(detail, name, absent, key, severity="note")

"""The keys of `tschema.yaml`: from a YAML document to a Config."""

import re
import warnings
from typing import Literal, get_args

from tschema.backends import BACKENDS
from tschema.config.nodes import Node, suggest
from tschema.config.settings import (
    SEVERITIES,
    Accepted,
    AcceptedDrift,
    Block,
    Cardinality,
    ColumnSet,
    Config,
    Conventions,
    Domain,
    Relationship,
    RuleSetting,
    Signature,
    TableNotes,
)
from tschema.layouts.settings import LAYOUTS, FolderSettings
from tschema.model.events import warn
from tschema.model.kinds import UNMODELLED, Kind

FORMAT = 1
NAMED_KINDS = ("table", "column", "index", "foreign_key", "check", "view")
_CARDINALITIES: tuple[Literal["1:1", "1:N"], ...] = ("1:1", "1:N")


def parse_config(document: Node, file: str) -> Config:
    _check_format(document)
    top = document.fields(
        "format", "title", "description", "managed_by", "domains", "tables", "conventions", "relationships",
        "rules", "accepted", "ignore", "blocks", "verify", "recognised_by", "privileges", "roles", "migrations",
    )  # fmt: skip
    return Config(
        files=(file,),
        title=top["title"].text(),
        description=top["description"].text(),
        domains=_domains(top["domains"]),
        tables={key.text(): _table(value, top["managed_by"].text()) for key, value in top["tables"].entries()},
        conventions=_conventions(top["conventions"]),
        relationships=tuple(map(_relationship, top["relationships"].items())),
        rules={key.text().lower(): _rule(key, value) for key, value in top["rules"].entries()},
        accepted=tuple(map(_accepted, top["accepted"].items())),
        ignore=_patterns(top["ignore"]),
        privileges=top["privileges"].flag(),
        roles={key.name("the role's name"): _aliases(key, value) for key, value in top["roles"].entries()},
        blocks={key.text().lower(): _block(key, value) for key, value in top["blocks"].entries()},
        accepted_drifts=tuple(map(_drift, top["verify"].fields("accepted")["accepted"].items())),
        signatures=tuple(map(_signature, top["recognised_by"].items())),
        migrations=_migrations(top["migrations"]),
    )


def _migrations(node: Node) -> FolderSettings:
    given = node.fields("layout", "history_table", "history_schema", "placeholders", "transaction")
    return FolderSettings(
        given["layout"].choice("layout", LAYOUTS) if given["layout"].text() else None,
        given["history_table"].text() or None,
        given["history_schema"].text() or None,
        {key.name("the placeholder's name"): value.text() for key, value in given["placeholders"].entries()},
        None if given["transaction"].kind == "null" else given["transaction"].flag(),
    )


def _check_format(document: Node) -> None:
    """Comes first, so that a file from a later release is not blamed for keys that this one does not know."""
    for key, value in document.entries():
        if key.text().lower() == "format" and value.number() > FORMAT:
            raise value.error(
                f"the file is in format {value.number()}, and this release reads {FORMAT}: upgrade tschema"
            )


def _domains(node: Node) -> tuple[Domain, ...]:
    domains = []
    homes: dict[str, str] = {}
    for key, value in node.entries():
        if value.kind == "mapping":
            given = value.fields("description", "tables", "tenant_scoped")
            domain = Domain(
                key.name("the domain's name"),
                given["tables"].names(),
                given["description"].text(),
                given["tenant_scoped"].flag(True),
                location=key.location,
            )
        else:
            domain = Domain(key.name("the domain's name"), value.names(), location=key.location)
        for table in domain.tables:
            if homes.setdefault(table, domain.name) != domain.name:
                raise key.error(f"{table} is in two domains, {homes[table]!r} and {domain.name!r}: keep one")
        domains.append(domain)
    return tuple(domains)


def _table(node: Node, managed_by: str) -> TableNotes:
    if node.kind == "text":
        return TableNotes(purpose=node.text(), managed_by=managed_by)
    given = node.fields("owner", "purpose", "managed_by", "columns")
    columns = {key.text(): value.text() for key, value in given["columns"].entries()}
    return TableNotes(given["owner"].text(), given["purpose"].text(), given["managed_by"].text() or managed_by, columns)


def _conventions(node: Node) -> Conventions:
    given = node.fields(
        "notes", "tenant_table", "tenant_column", "global_tables", "require_rls", "cardinality",
        "require_relationship_notes", "natural_keys", "exclusive_arcs", "singleton_tables", "small_tables",
        "no_foreign_keys", "naming",
    )  # fmt: skip
    naming = given["naming"].fields(*NAMED_KINDS)
    return Conventions(
        notes=given["notes"].names(),
        tenant_table=given["tenant_table"].text() or None,
        tenant_column=given["tenant_column"].text() or Conventions.tenant_column,
        global_tables=given["global_tables"].names(),
        require_rls=given["require_rls"].flag(),
        cardinality=tuple(map(_cardinality, given["cardinality"].items())),
        require_relationship_notes=given["require_relationship_notes"].flag(),
        natural_keys=_column_sets(given["natural_keys"]),
        exclusive_arcs=_column_sets(given["exclusive_arcs"]),
        singleton_tables=given["singleton_tables"].names(),
        small_tables=given["small_tables"].names(),
        no_foreign_keys=given["no_foreign_keys"].flag(),
        naming={kind: _expression(value) for kind, value in naming.items() if value.text()},
    )


def _expression(node: Node) -> str:
    if re.search(r"\[:[a-z]+:\]", node.text()):
        warn(f"{node.file}:{node.line}: Python has no classes such as [:lower:]: write a range, as in [a-z]")
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(node.text())
    except (re.error, RecursionError, OverflowError) as error:
        raise node.error(f"not a regular expression: {error}") from error
    return node.text()


def _cardinality(node: Node) -> Cardinality:
    given = node.fields("child", "parent", "kind", "columns", "why")
    return Cardinality(
        given["child"].name("`child`"),
        given["parent"].name("`parent`"),
        given["kind"].choice("`kind`", _CARDINALITIES),
        None if given["columns"].kind == "null" else given["columns"].names(),
        given["why"].text(),
        node.location,
    )


def _column_sets(node: Node) -> tuple[ColumnSet, ...]:
    """Each table has one list of columns, or a list of such lists."""
    sets = []
    for key, value in node.entries():
        several = value.kind == "list" and any(item.kind == "list" for item in value.items())
        for item in value.items() if several else [value]:
            if not item.names():
                raise item.error(f"name the columns of {key.text()}")
            sets.append(ColumnSet(key.text(), item.names(), item.location))
    return tuple(sets)


def _relationship(node: Node) -> Relationship:
    given = node.fields("child", "columns", "parent", "parent_columns", "why")
    columns = given["columns"].names()
    parent_columns = given["parent_columns"].names() or columns
    if not columns:
        raise node.error("`columns` is missing")
    if len(columns) != len(parent_columns):
        raise node.error("`columns` and `parent_columns` must name as many columns as each other")
    child, parent = given["child"].name("`child`"), given["parent"].name("`parent`")
    return Relationship(child, columns, parent, parent_columns, given["why"].text(), node.location)


def _rule(key: Node, node: Node) -> RuleSetting:
    """`off`, `on`, a severity, or a mapping. Whatever sets a rule up also turns it on."""
    if node.kind != "mapping":
        word = node.choice("setting", ("on", "off", "true", "false", "yes", "no", *SEVERITIES))
        severity = next((severity for severity in SEVERITIES if severity == word), None)
        return RuleSetting(word not in ("off", "false", "no"), severity, location=key.location)
    enabled, severity, thresholds = True, None, {}
    for setting, value in node.entries():
        name = setting.text().lower().replace("-", "_")
        if name == "enabled":
            enabled = value.flag(True)
        elif name == "severity":
            severity = value.choice("severity", SEVERITIES)
        elif value.kind == "text" and value.text()[:1] in tuple("-0123456789"):
            thresholds[name] = value.number()
        else:
            hint = suggest(name, ("enabled", "severity"))
            raise setting.error(f"{setting.text()[:60]!r} is not a threshold with a number, nor a known key: {hint}")
    return RuleSetting(enabled, severity, thresholds, key.location)


def _accepted(node: Node) -> Accepted:
    given = node.fields("rule", "table", "columns", "name", "reason")
    return Accepted(
        given["rule"].name("`rule`").lower(),
        given["table"].text() or None,
        given["columns"].names(),
        given["name"].text() or None,
        given["reason"].text(),
        node.location,
    )


def _patterns(node: Node) -> tuple[str, ...]:
    for item in [node] if node.kind == "text" else node.items():
        if item.kind == "mapping":
            raise item.error("write a pattern as KIND:NAME, with no space after the colon")
        kind, colon, _ = item.text().lower().partition(":")
        kinds = (*get_args(Kind), *UNMODELLED, "version")
        if colon and kind not in kinds:
            raise item.error(f"unknown kind of object {kind[:60]!r}: {suggest(kind, kinds)}")
    return node.names()


def _aliases(key: Node, node: Node) -> tuple[str, ...]:
    if not node.names():
        raise key.error(f"give the names that {key.text()[:60]} has elsewhere, as in `app: [app_staging, app_prod]`")
    if "public" in (name.lower() for name in (key.text(), *node.names())):
        raise key.error("PUBLIC stands for every role, and has no other name: take it out")
    return node.names()


def _block(key: Node, node: Node) -> Block:
    given = node.fields("effect", "repeatable", "note")
    effect = given["effect"].name("`effect` (DDL that does the same, or the word none)")
    return Block(
        None if effect.lower() == "none" else effect, given["repeatable"].flag(), given["note"].text(), key.location
    )


def _drift(node: Node) -> AcceptedDrift:
    given = node.fields("name", "reason", "backends")
    listed = given["backends"]
    backends = tuple(
        item.choice("backend", BACKENDS) for item in ([listed] if listed.kind == "text" else listed.items())
    )
    return AcceptedDrift(given["name"].name("`name`"), given["reason"].name("`reason`"), backends, node.location)


def _signature(node: Node) -> Signature:
    given = node.fields("table", "columns", "any_name")
    return Signature(given["table"].name("`table`"), given["columns"].names(), given["any_name"].flag())

"""Keeps stored SQL meaning what it meant: the server binds names once, when an object is made."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

from tschema.backends.postgresql.expressions.references import Form, Piece, holding, pieces_of, with_pieces
from tschema.backends.postgresql.expressions.scalars import Mention
from tschema.backends.postgresql.expressions.trees import statement_tree
from tschema.backends.postgresql.grammar import strings, walk
from tschema.backends.postgresql.names import literal, quote, token_name
from tschema.backends.postgresql.parser.catalog import FIELD_ACCESS, Catalog
from tschema.model.kinds import TABLE_PARTS, Kind
from tschema.model.schema import View
from tschema.syntax.lexer import tokenize


def qualified(catalog: Catalog, text: str, form: Form = "expression") -> str:
    """The SQL with its stars spelled out, and with the names that only the present search path finds qualified."""
    elsewhere = not set(catalog.search_path).isdisjoint(catalog.schema.namespaces)
    if not elsewhere and not (form != "expression" and "*" in text):
        return text

    def change(mention: Mention, written: str) -> str | None:
        if mention.kind == "star":
            return mention.expansion if written.endswith("*") else None
        if mention.kind in ("column", "field") or catalog.split(mention.name)[0] is None:
            return None
        return _spelled(catalog, mention, mention.name)

    piece = Piece(text, None, form)
    return piece.edited(piece.mentions(catalog.schema, catalog.search_path), change)


def _spelled(catalog: Catalog, mention: Mention, name: str) -> str:
    return literal(catalog.sql_name(name)) if mention.kind == "sequence" else catalog.sql_name(name)


def follow_rename(catalog: Catalog, kinds: tuple[str, ...], old: str, new: str) -> None:
    """Puts a new name wherever SQL has the old one. It is called while the model still has the old one."""
    plain = catalog.split(old)[1]

    def change(mention: Mention, written: str) -> str | None:
        if mention.kind not in kinds or mention.name != old:
            return None
        # Qualified columns go on using the old name.
        needs_alias = mention.kind == "relation" and "alias" not in mention.node and catalog.split(new)[1] != plain
        return _spelled(catalog, mention, new) + (f" {quote(plain)}" if needs_alias else "")

    _edit_all(
        catalog,
        holding(catalog.schema, plain, catalog.tables_naming(old), catalog.others_naming(old)),
        lambda piece: piece.edited(piece.mentions(catalog.schema), change),
    )


def follow_column_rename(catalog: Catalog, tables: list[str], old: str, new: str) -> None:
    """The same for a column. A query that gave it as a result goes on calling that by the old name."""

    def edit(piece: Piece) -> str:
        nodes = walk(statement_tree(piece.text) if piece.form == "query" else [])
        unnamed = (node["val"] for kind, node in nodes if kind == "ResTarget" and "name" not in node)
        bare = {value["ColumnRef"].get("location") for value in unnamed if "ColumnRef" in value}

        def change(mention: Mention, written: str) -> str | None:
            if mention.kind != "column" or mention.name not in tables or mention.column != old:
                return None
            name = ".".join(map(quote, (*strings(mention.node["fields"])[:-1], new)))
            return f"{name} AS {quote(old)}" if mention.node.get("location") in bare else name

        return piece.edited(piece.mentions(catalog.schema), change)

    others = catalog.others_naming(*tables)
    for view in others.views.values():
        if _joins_on_name(catalog, view, tables, old):
            catalog.note_unchecked_object("view", view.name, f"it may join on the name {old}, which was changed")
    _edit_all(catalog, holding(catalog.schema, old, catalog.readers_of(tables), others), edit)
    follow_field_rename(catalog, tables, old, new)


def follow_field_rename(catalog: Catalog, rows: list[str], old: str, new: str) -> None:
    """The same for a field that SQL takes from a value of one of these types or tables, as in `(address).zip`."""
    if not catalog.may_read_fields:
        return
    marker = "the field in hand"

    def edit(base: str | None, piece: Piece) -> str:
        text = piece.text
        # The tree does not say where a field stands, so each one that may be it is marked in turn.
        for dot, token in reversed(list(pairwise(tokenize(text, "postgresql"))) if FIELD_ACCESS.search(text) else []):
            if dot.text != "." or token_name(token) != old:
                continue
            marked = replace(piece, text=text[: token.start] + quote(marker) + text[token.end :])
            if base:  # A domain's check calls its subject VALUE.
                marked = replace(
                    marked, text=re.sub(r"(?i)(?<![.\"])\bvalue\b", lambda _: f"(NULL::{base})", marked.text)
                )
            mentions = (each for each in marked.mentions(catalog.schema) if each.kind == "field")
            if found := next((each for each in mentions if each.column == marker and each.name in rows), None):
                nodes = walk(statement_tree(marked.text) if piece.form == "query" else [])
                unnamed = [node.get("val") for kind, node in nodes if kind == "ResTarget" and "name" not in node]
                is_result = {"A_Indirection": found.node} in unnamed and strings(found.node["indirection"])[
                    -1
                ] == marker
                text = text[: token.start] + quote(new) + f" AS {quote(old)}" * is_result + text[token.end :]
        return text

    for entry in holding(catalog.schema, old, catalog.tables_naming(old), catalog.others_naming(old)):
        _edit_all(catalog, [entry], partial(edit, getattr(entry[2], "base", None)))


def follow_new_column(catalog: Catalog, table: str) -> None:
    """A join's list of aliases goes by position, and a new column moves those of the tables that follow."""
    for view in catalog.views_naming(table):
        nodes = walk(statement_tree(view.query)) if "join" in view.query.lower() else ()
        joins = [node for kind, node in nodes if kind == "JoinExpr" and "colnames" in node.get("alias", {})]
        if any(node.get("relname") == catalog.split(table)[1] for _, node in walk(joins)):
            catalog.note_unchecked_object(
                "view", view.name, f"it gives aliases to the columns of {table}, which has a new one"
            )


def _joins_on_name(catalog: Catalog, view: View, tables: list[str], column: str) -> bool:
    if "using" not in view.query.lower():
        return False
    joins = (node for kind, node in walk(statement_tree(view.query)) if kind == "JoinExpr")
    by_name = any(column in strings(join.get("usingClause")) for join in joins)
    return by_name and any(each.name in tables for each in Piece(view.query, None, "query").mentions(catalog.schema))


def _edit_all(catalog: Catalog, found: list[tuple[Kind, str | None, Any]], edit: Callable[[Piece], str]) -> None:
    for kind, table, part in found:
        if (changed := with_pieces(part, table, edit)) == part:
            continue
        if kind == "table":
            catalog.edit(part.name).partition_by = changed.partition_by
        elif kind in ("view", "type", "function"):
            catalog.put(getattr(catalog.schema, f"{kind}s"), part.name, changed)
        else:
            catalog.set_part(table or "", TABLE_PARTS[kind], part.name, changed)


def follow_label_rename(catalog: Catalog, enum: str, old: str, new: str) -> None:
    """The same for an enum's label, in the SQL that names the type or reads a column of it."""
    schema, spelled = catalog.schema, catalog.sql_name(enum)

    def has_type(table: str | None, column: str | None) -> bool:
        found = schema.tables[table].columns.get(column or "") if table in schema.tables else None
        return found is not None and found.type == spelled

    def swap(piece: Piece) -> str:
        return piece.text.replace(literal(old), literal(new))

    for entry in holding(schema, literal(old), catalog.tables_naming(old), catalog.others_naming(old)):
        kind, table, part = entry
        mentions = [mention for piece in pieces_of(part, table) for mention in piece.mentions(schema)]
        typed = any(each.name == enum or has_type(each.name, each.column) for each in mentions)
        if typed or (kind == "column" and has_type(table, part.name)) or (kind == "type" and part.base == spelled):
            _edit_all(catalog, [entry], swap)

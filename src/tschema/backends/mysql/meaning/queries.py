"""Reads a view's query into a tree. The server stores one with its stars, joins and aliases all spelled out."""

from collections.abc import Iterator

from tschema.backends.editing import find
from tschema.backends.mysql.meaning import rewrites
from tschema.backends.mysql.meaning.expressions import ExpressionReader
from tschema.backends.mysql.meaning.tree import ANYTHING, NOTHING, Node, column, node, number, word
from tschema.model.schema import Schema
from tschema.syntax.clauses import kind_at, read_integer, read_name, read_names, read_qualified_name
from tschema.syntax.cursor import Cursor

_JOINS = {
    "JOIN": "join", "INNER JOIN": "join", "CROSS JOIN": "join", "STRAIGHT_JOIN": "straight join",
    "LEFT JOIN": "left join", "LEFT OUTER JOIN": "left join", "RIGHT JOIN": "right", "RIGHT OUTER JOIN": "right",
}  # fmt: skip
_SET_OPERATORS = ("UNION", "EXCEPT", "INTERSECT")
#: Reserved words that can follow an expression or a table, and so are no alias for it.
_NOT_ALIASES = {
    *_SET_OPERATORS, *(join.split()[0] for join in _JOINS), "NATURAL", "FROM", "WHERE", "GROUP", "HAVING", "WINDOW",
    "ORDER", "LIMIT", "ON", "USING", "USE", "FORCE", "IGNORE", "FOR", "PARTITION", "WITH",
}  # fmt: skip
_HINTS = (
    "ALL", "HIGH_PRIORITY", "STRAIGHT_JOIN", "SQL_SMALL_RESULT", "SQL_BIG_RESULT", "SQL_BUFFER_RESULT", "SQL_NO_CACHE",
    "SQL_CALC_FOUND_ROWS",
)  # fmt: skip


def read_query(sql: str, schema: Schema) -> Node:
    """Raises SyntaxProblem for what it cannot read."""
    return _QueryReader(schema).subquery(Cursor.over(sql, "mysql"))


class _QueryReader(ExpressionReader):
    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._common: dict[str, list[str]] = {}

    def subquery(self, cursor: Cursor) -> Node:
        common = []
        if cursor.accept("WITH RECURSIVE", "WITH"):
            while not common or cursor.accept(","):
                name = read_name(cursor)
                listed = read_names(cursor) if cursor.at("(") else ()
                cursor.expect("AS")
                query = self.subquery(cursor.group())
                self._common[name.lower()] = list(listed) or _result_names(query)
                common.append(node("common", word(name), query, *map(word, listed)))
        terms = [self._term(cursor)]
        while operator := cursor.accept(*_SET_OPERATORS):
            keeps_all = cursor.accept("ALL", "DISTINCT") == "ALL"
            terms += [word(operator + " all" * keeps_all), self._term(cursor)]
        # Before a later UNION, ALL makes no difference.
        last = max((at for at, term in enumerate(terms) if term == word("union")), default=0)
        terms = [word("union") if at < last and term == word("union all") else term for at, term in enumerate(terms)]
        order = self.ordering(cursor) if cursor.accept("ORDER BY") else NOTHING
        limit = self._limit(cursor)
        cursor.finish()
        if len(terms) == 1 and terms[0].kind == "query" and not common and order is limit is NOTHING:
            return terms[0]
        terms = [_bare(term) for term in terms]
        order = _resolved(order, _items(terms[0]), by_name=len(terms) > 1)
        return node("query", node("with", *common), node("terms", *terms), order, limit)

    def _limit(self, cursor: Cursor) -> Node:
        if not cursor.accept("LIMIT"):
            return NOTHING
        count, skipped = read_integer(cursor), 0
        if cursor.accept(","):
            count, skipped = read_integer(cursor), count
        elif cursor.accept("OFFSET"):
            skipped = read_integer(cursor)
        return node("limit", number(count), number(skipped))

    def _term(self, cursor: Cursor) -> Node:
        if cursor.at("("):
            return self.subquery(cursor.group())
        cursor.expect("SELECT")
        distinct = NOTHING
        while hint := cursor.accept("DISTINCT", "DISTINCTROW", *_HINTS):
            distinct = distinct if hint in _HINTS else word("distinct")
        written = [self._item(cursor)]
        while cursor.accept(","):
            written.append(self._item(cursor))
        tables = self._tables(cursor) if cursor.accept("FROM") and not cursor.accept("DUAL") else NOTHING
        has_star = any(item.kind == "star" for item in written)
        items = node("starred items" if has_star else "items", *self._expanded(written, tables))
        where = rewrites.truth(self.expression(cursor)) if cursor.accept("WHERE") else NOTHING
        group = _resolved(self.ordering(cursor), items) if cursor.accept("GROUP BY") else NOTHING
        rollup = word(cursor.accept("WITH ROLLUP"))
        having = _resolved(rewrites.truth(self.expression(cursor)), items) if cursor.accept("HAVING") else NOTHING
        windows = []
        while cursor.accept("," if windows else "WINDOW"):
            windows.append(word(read_name(cursor)))
            cursor.expect("AS")
            windows.append(self.window(cursor.group()))
        return node("select", items, distinct, tables, where, group, rollup, having, *windows)

    def _item(self, cursor: Cursor) -> Node:
        value = self.expression(cursor)
        if value.kind == "star":
            return value
        alias = _read_alias(cursor) or (value.text if value.kind == "column" else None)
        return node("item", value, ANYTHING if alias is None else word(alias))

    def _tables(self, cursor: Cursor) -> Node:
        tables = self._joined(cursor)
        while cursor.accept(","):
            tables = node("join", tables, self._joined(cursor), NOTHING)
        return tables

    def _joined(self, cursor: Cursor) -> Node:
        left = self._table(cursor)
        while join := cursor.accept(*_JOINS):
            right, condition = self._table(cursor), NOTHING
            if cursor.accept("ON"):
                condition = rewrites.truth(self.expression(cursor))
            elif cursor.accept("USING"):
                pairs = [node("=", column(name), column(name)) for name in read_names(cursor)]
                condition = pairs[0] if len(pairs) == 1 else node("and", *pairs)
            sides = (right, left) if _JOINS[join] == "right" else (left, right)
            left = node("left join" if _JOINS[join] == "right" else _JOINS[join], *sides, condition)
        return left

    def _table(self, cursor: Cursor) -> Node:
        cursor.accept("LATERAL")
        if not cursor.at("("):
            name = read_qualified_name(cursor)[1]
            table = node("table", word(name), word(_read_alias(cursor) or name))
            while cursor.accept("USE", "FORCE", "IGNORE"):
                cursor.until("(")
                cursor.group()
            return table
        inside = cursor.group()
        if (alias := _read_alias(cursor)) is None:
            tables = self._tables(inside)
            inside.finish()
            return tables
        listed = read_names(cursor) if cursor.at("(") else ()
        return node("table", self.subquery(inside), word(alias), *map(word, listed))

    def _expanded(self, items: list[Node], tables: Node) -> Iterator[Node]:
        for item in items:
            if item.kind != "star":
                yield item
                continue
            for table in _tables_in(tables):
                alias = table.children[1]
                if item.children[0] in (ANYTHING, alias):
                    yield from (node("item", column(name, alias.text), word(name)) for name in self._columns(table))

    def _columns(self, table: Node) -> list[str]:
        source, _, *listed = table.children
        if listed or source.kind == "query":
            return [name.text for name in listed] or _result_names(source)
        if source.text in self._common:
            return self._common[source.text]
        if name := find(self._schema.tables, source.text):
            return [c.name for c in self._schema.tables[name].columns.values() if "invisible" not in c.options]
        if name := find(self._schema.views, source.text):
            view = self._schema.views[name]
            return list(view.columns) or _result_names(read_query(view.query, self._schema))
        return []


def _read_alias(cursor: Cursor) -> str | None:
    is_bare = kind_at(cursor) in ("word", "quoted", "string") and cursor.peek() not in _NOT_ALIASES
    return read_name(cursor) if cursor.accept("AS") or is_bare else None


def _tables_in(tables: Node) -> list[Node]:
    if tables.kind == "table":
        return [tables]
    return [table for side in tables.children[:2] for table in _tables_in(side)]


def _bare(term: Node) -> Node:
    """A SELECT without parentheses that do nothing."""
    if term.kind == "query":
        common, terms, order, limit = term.children
        if not common.children and len(terms.children) == 1 and order is limit is NOTHING:
            return terms.children[0]
    return term


def _items(term: Node) -> Node:
    while term.kind == "query":
        term = term.children[1].children[0]
    return term.children[0]


def _result_names(query: Node) -> list[str]:
    return [item.children[1].text for item in _items(query).children]


def _resolved(tree: Node, items: Node, by_name: bool = False) -> Node:
    """Lets an alias or a position stand for the item that it means too, since the server may print either."""
    if tree.kind in ("asc", "desc") and (key := tree.children[0]).kind == "number":
        if key.text.isdigit() and 0 < int(key.text[:9]) <= len(items.children):
            value, alias = items.children[int(key.text[:9]) - 1].children
            return node(
                tree.kind, ANYTHING if by_name and alias is ANYTHING else node("either", value, column(alias.text))
            )
    if tree.kind == "column" and tree.children[0] is ANYTHING:
        meant = [item.children[0] for item in items.children if item.children[1] == word(tree.text)]
        return node("either", tree, *meant) if meant else tree
    if tree.kind == "query" or not tree.children:
        return tree
    return tree._replace(children=tuple(_resolved(child, items, by_name) for child in tree.children))

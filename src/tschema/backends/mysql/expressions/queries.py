"""Reads a view's query into a tree. The server stores one with its stars, joins and aliases all spelled out."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from tschema.backends.base.editing import find
from tschema.backends.mysql.expressions import rewrites
from tschema.backends.mysql.expressions.expressions import ExpressionReader
from tschema.backends.mysql.expressions.tree import ANYTHING, NOTHING, Node, column, node, number, word
from tschema.model.schema import Schema
from tschema.syntax.clauses import kind_at, read_integer, read_name, read_names, read_qualified_name
from tschema.syntax.cursor import Cursor
from tschema.syntax.lexer import SyntaxProblem

_JOINS = {
    "JOIN": "join", "INNER JOIN": "join", "CROSS JOIN": "join", "STRAIGHT_JOIN": "straight join",
    "LEFT JOIN": "left join", "LEFT OUTER JOIN": "left join", "RIGHT JOIN": "right", "RIGHT OUTER JOIN": "right",
}  # fmt: skip
_JOIN_OPENINGS = {"NATURAL", *(join.split()[0] for join in _JOINS)}
#: Reserved words that can follow an expression or a table, and so are no alias for it.
_NOT_ALIASES = {
    *_JOIN_OPENINGS, "UNION", "EXCEPT", "INTERSECT", "FROM", "WHERE", "GROUP", "HAVING", "WINDOW",
    "ORDER", "LIMIT", "ON", "USING", "USE", "FORCE", "IGNORE", "FOR", "PARTITION", "WITH",
}  # fmt: skip
_HINTS = (
    "ALL", "HIGH_PRIORITY", "STRAIGHT_JOIN", "SQL_SMALL_RESULT", "SQL_BIG_RESULT", "SQL_BUFFER_RESULT", "SQL_NO_CACHE",
    "SQL_CALC_FOUND_ROWS",
)  # fmt: skip


def read_query(sql: str, schema: Schema) -> Node:
    """Raises SyntaxProblem for what it cannot read."""
    return _QueryReader(schema, {}).subquery(Cursor.over(sql, "mysql"))


class _Source(NamedTuple):
    """What a FROM clause reads, or a part of it."""

    tree: Node
    #: The columns that `*` stands for, and those that `alias.*` does.
    columns: list[Node]
    by_alias: dict[str, list[Node]]


class _QueryReader(ExpressionReader):
    def __init__(self, schema: Schema, view_columns: dict[str, list[str]]) -> None:
        self._schema = schema
        self._view_columns = view_columns
        self._common: dict[str, list[str]] = {}

    def subquery(self, cursor: Cursor) -> Node:
        common: list[Node] = []
        if cursor.accept("WITH RECURSIVE", "WITH"):
            while not common or cursor.accept(","):
                name = read_name(cursor)
                listed = read_names(cursor) if cursor.at("(") else ()
                cursor.expect("AS")
                query = self.subquery(cursor.group())
                self._common[name.lower()] = list(listed) or _result_names(query)
                common.append(node("common", word(name), query, *map(word, listed)))
        terms = self._terms(cursor, "UNION", "EXCEPT")
        order = self.ordering(cursor) if cursor.accept("ORDER BY") else NOTHING
        limit = self._limit(cursor)
        cursor.finish()
        if len(terms) == 1 and terms[0].kind == "query" and not common and order is limit is NOTHING:
            return terms[0]
        if len(terms) == 1 and terms[0].kind == "query" and terms[0].children[2:] == (NOTHING, NOTHING):
            common, terms = [*common, *terms[0].children[0].children], list(terms[0].children[1].children)
        order = _resolved(order, _items(terms[0]), by_name=len(terms) > 1)
        return node("query", node("with", *common), node("terms", *terms), order, limit)

    def _terms(self, cursor: Cursor, *operators: str) -> list[Node]:
        """Queries, with the operators between them."""
        terms: list[Node] = []
        while not terms or (operator := cursor.accept(*operators)):
            if terms:
                terms.append(word(operator + " all" * (cursor.accept("ALL", "DISTINCT") == "ALL")))
            tighter = [_bare(self._term(cursor))] if "INTERSECT" in operators else self._terms(cursor, "INTERSECT")
            terms.append(
                node("query", node("with"), node("terms", *tighter), NOTHING, NOTHING) if tighter[1:] else tighter[0]
            )
        # Before a later UNION, ALL makes no difference.
        last = max((at for at, term in enumerate(terms) if term == word("union")), default=0)
        return [word("union") if at < last and term == word("union all") else term for at, term in enumerate(terms)]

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
        has_tables = cursor.accept("FROM") and not cursor.accept("DUAL")
        source = self._tables(cursor) if has_tables else _Source(NOTHING, [], {})
        has_star = any(item.kind == "star" for item in written)
        items = node("starred items" if has_star else "items", *_expanded(written, source))
        where = rewrites.truth(self.expression(cursor)) if cursor.accept("WHERE") else NOTHING
        group = _resolved(self.ordering(cursor), items) if cursor.accept("GROUP BY") else NOTHING
        rollup = word(cursor.accept("WITH ROLLUP"))
        having = _resolved(rewrites.truth(self.expression(cursor)), items) if cursor.accept("HAVING") else NOTHING
        windows: list[Node] = []
        while cursor.accept("," if windows else "WINDOW"):
            windows.append(word(read_name(cursor)))
            cursor.expect("AS")
            windows.append(self.window(cursor.group()))
        return node("select", items, distinct, source.tree, where, group, rollup, having, *windows)

    def _item(self, cursor: Cursor) -> Node:
        value = self.expression(cursor)
        if value.kind == "star":
            return value
        alias = _read_alias(cursor) or (value.text if value.kind == "column" else None)
        return node("item", value, ANYTHING if alias is None else word(alias))

    def _tables(self, cursor: Cursor) -> _Source:
        source = self._joined(cursor)
        while cursor.accept(","):
            source = _join("join", source, self._joined(cursor), NOTHING, ())
        return source

    def _joined(self, cursor: Cursor) -> _Source:
        left = self._table(cursor)
        while cursor.peek() in _JOIN_OPENINGS:
            is_natural = cursor.accept("NATURAL")
            join = _JOINS[cursor.expect(*_JOINS)]
            # An outer join must have a condition, so the joins that come before that belong to its right side.
            nests = join in ("left join", "right") and not is_natural
            right, condition = self._joined(cursor) if nests else self._table(cursor), NOTHING
            shared: Sequence[str] = ()
            if is_natural:
                shared = [each.text for each in right.columns]
            elif cursor.accept("ON"):
                condition = rewrites.truth(self.expression(cursor))
            elif cursor.accept("USING"):
                shared = [name.lower() for name in read_names(cursor)]
                left.columns.extend(column(name) for name in shared if name not in {c.text for c in left.columns})
            sides = (right, left) if join == "right" else (left, right)
            joined = _join("left join" if join == "right" else join, *sides, condition, shared)
            left = joined if shared else joined._replace(columns=left.columns + right.columns)
        return left

    def _table(self, cursor: Cursor) -> _Source:
        cursor.accept("LATERAL")
        if cursor.at("("):
            inside = cursor.group()
            if (alias := _read_alias(cursor)) is None:
                source = self._tables(inside)
                inside.finish()
                return source
            listed = read_names(cursor) if cursor.at("(") else ()
            query = self.subquery(inside)
            tree, names = node("table", query, word(alias), *map(word, listed)), list(listed) or _result_names(query)
        else:
            name = read_qualified_name(cursor)[1]
            alias = _read_alias(cursor) or name
            tree, names = node("table", word(name), word(alias)), self._columns(name)
            while cursor.accept("USE", "FORCE", "IGNORE"):
                cursor.until("(")
                cursor.group()
        columns = [column(name, alias) for name in names]
        return _Source(tree, columns, {alias.lower(): list(columns)})

    def _columns(self, relation: str) -> list[str]:
        if relation.lower() in self._common:
            return self._common[relation.lower()]
        if name := find(self._schema.tables, relation):
            return [c.name for c in self._schema.tables[name].columns.values() if "invisible" not in c.options]
        if (name := find(self._schema.views, relation)) is None:
            return []
        if name not in self._view_columns:
            view = self._schema.views[name]
            self._view_columns[name] = list(view.columns)
            with suppress(SyntaxProblem):
                if not view.columns:
                    query = _QueryReader(self._schema, self._view_columns).subquery(Cursor.over(view.query, "mysql"))
                    self._view_columns[name] = _result_names(query)
        return self._view_columns[name]


def _join(kind: str, left: _Source, right: _Source, condition: Node, shared: Sequence[str]) -> _Source:
    """With USING or NATURAL, the columns that both sides share come first, once."""
    first = [each for each in left.columns if each.text in shared]
    names = {each.text for each in first}
    equalities = [node("=", column(name), column(name)) for name in names] or [condition]
    if condition.kind == "and" and all(map(_pairs_namesakes, condition.children)):
        equalities = list(condition.children)
    if len(equalities) > 1:
        equalities = [node("and", *sorted(equalities, key=lambda equality: equality.children[0].text))]
    rest = [each for each in (*left.columns, *right.columns) if each.text not in names]
    return _Source(node(kind, left.tree, right.tree, *equalities), first + rest, left.by_alias | right.by_alias)


def _pairs_namesakes(condition: Node) -> bool:
    return condition.kind == "=" and len({(side.kind, side.text) for side in condition.children}) == 1


def _expanded(items: list[Node], source: _Source) -> Iterator[Node]:
    for item in items:
        if item.kind == "star":
            alias = item.children[0]
            columns = source.columns if alias is ANYTHING else source.by_alias.get(alias.text, [])
            yield from (node("item", each, word(each.text)) if each.text else ANYTHING for each in columns)
        else:
            yield item


def _read_alias(cursor: Cursor) -> str | None:
    is_bare = kind_at(cursor) in ("word", "quoted", "string") and cursor.peek() not in _NOT_ALIASES
    return read_name(cursor) if cursor.accept("AS") or is_bare else None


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
    """Empty for a column that the server names."""
    return [item.children[1].text if item.children else "" for item in _items(query).children]


def _resolved(tree: Node, items: Node, by_name: bool = False) -> Node:
    """Lets an alias or a position stand for the item that it means too, since the server may print either."""
    meanings = {str(at): item.children for at, item in enumerate(items.children, 1) if item.children}
    if tree.kind in ("asc", "desc") and tree.children[0].kind == "number" and tree.children[0].text in meanings:
        value, alias = meanings[tree.children[0].text]
        return node(tree.kind, ANYTHING if by_name and alias is ANYTHING else node("either", value, column(alias.text)))
    if tree.kind == "column" and tree.children[0] is ANYTHING:
        meant = [value for value, alias in meanings.values() if alias == word(tree.text)]
        return node("either", tree, *meant) if meant else tree
    if tree.kind == "query" or not tree.children:
        return tree
    return tree._replace(children=tuple(_resolved(child, items, by_name) for child in tree.children))

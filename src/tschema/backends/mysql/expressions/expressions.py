"""Reads an expression into a tree that is the same for what a file says and for what the server makes of it."""

from decimal import Decimal
from functools import lru_cache

from tschema.backends.mysql import charsets
from tschema.backends.mysql.datatypes import DataType
from tschema.backends.mysql.defaults import moment, time_of_day
from tschema.backends.mysql.expressions import rewrites
from tschema.backends.mysql.expressions.tree import ANYTHING, NOTHING, Node, column, node, number, string, walk, word
from tschema.backends.mysql.literals import read_literal, read_string
from tschema.syntax.clauses import kind_at, read_integer, read_name
from tschema.syntax.cursor import Cursor
from tschema.syntax.lexer import SyntaxProblem

_OR, _XOR, _AND, _NOT, _COMPARISON, _PREDICATE, _BIT_OR, _BIT_AND, _SHIFT, _SUM, _PRODUCT, _BIT_XOR, _UNARY = range(13)
_POWERS = {
    "OR": _OR, "||": _OR, "XOR": _XOR, "AND": _AND, "&&": _AND,
    **dict.fromkeys(("=", "<>", "!=", "<", "<=", ">", ">=", "<=>", "IS"), _COMPARISON),
    **dict.fromkeys(("NOT", "IN", "BETWEEN", "LIKE", "REGEXP", "RLIKE", "SOUNDS", "MEMBER"), _PREDICATE),
    "|": _BIT_OR, "&": _BIT_AND, "<<": _SHIFT, ">>": _SHIFT, "+": _SUM, "-": _SUM,
    **dict.fromkeys(("*", "/", "%", "DIV", "MOD"), _PRODUCT),
    "^": _BIT_XOR, "COLLATE": _UNARY + 1,
}  # fmt: skip
_SPELLINGS = {"!=": "<>", "MOD": "%"}
_BARE_CALLS = (
    "CURRENT_TIMESTAMP", "CURRENT_DATE", "CURRENT_TIME", "CURRENT_USER", "LOCALTIME", "LOCALTIMESTAMP", "UTC_DATE",
    "UTC_TIME", "UTC_TIMESTAMP",
)  # fmt: skip
#: Reserved words that stand among a function's arguments.
_ARGUMENT_WORDS = ("DISTINCT", "FROM", "FOR", "IN", "BOTH", "LEADING", "TRAILING", "SEPARATOR")
_TAKE_A_UNIT = ("extract", "timestampadd", "timestampdiff", "get_format")


def read_expression(sql: str) -> Node:
    """Raises SyntaxProblem for what it cannot read."""
    return ExpressionReader().whole(Cursor.over(sql, "mysql"))


@lru_cache(maxsize=4096)
def columns_in(sql: str) -> frozenset[str]:
    """The columns that an expression is sure to use, in lower case."""
    try:
        return frozenset(part.text for part in walk(read_expression(sql)) if part.kind == "column")
    except (SyntaxProblem, RecursionError):
        return frozenset()


class ExpressionReader:
    def subquery(self, cursor: Cursor) -> Node:
        cursor.fail("an expression")

    def whole(self, cursor: Cursor) -> Node:
        tree = self.expression(cursor)
        cursor.finish()
        return tree

    def listed(self, cursor: Cursor) -> list[Node]:
        items = [self.expression(cursor)]
        while cursor.accept(","):
            items.append(self.expression(cursor))
        return items

    def ordering(self, cursor: Cursor) -> Node:
        keys: list[Node] = []
        while not keys or cursor.accept(","):
            key = self.expression(cursor)
            keys.append(node("desc" if cursor.accept("ASC", "DESC") == "DESC" else "asc", key))
        return node("order", *keys)

    def expression(self, cursor: Cursor, least: int = _OR) -> Node:
        """Reads as far as the operators bind at least this tightly."""
        left = self._operand(cursor)
        while (power := _POWERS.get(cursor.peek(), -1)) >= least:
            if power in (_OR, _AND):
                operands = [left]
                while _POWERS.get(cursor.peek()) == power:
                    cursor.take()
                    operands.append(self.expression(cursor, power + 1))
                left = rewrites.connective("or" if power == _OR else "and", *operands)
            elif power == _PREDICATE:
                if not (predicate := self._predicate(cursor, left)):
                    break
                left = predicate
            elif cursor.accept("IS"):
                left = self._test(cursor, left)
            elif cursor.accept("COLLATE"):
                left = node("collate", left, word(charsets.read_charset_name(cursor)))
            else:
                key = cursor.take().key
                left = rewrites.operator(_SPELLINGS.get(key, key.lower()), left, self.expression(cursor, power + 1))
        return left

    def _test(self, cursor: Cursor, value: Node) -> Node:
        negated = cursor.accept("NOT")
        test = rewrites.test(value, cursor.expect("NULL", "UNKNOWN", "TRUE", "FALSE"))
        return rewrites.negation(test) if negated else test

    def _predicate(self, cursor: Cursor, value: Node) -> Node | None:
        start = cursor.position
        negated = cursor.accept("NOT")
        if cursor.at("IN ("):
            cursor.take()
            tree = rewrites.membership(value, self._group(cursor))
        elif cursor.accept("BETWEEN"):
            low = self.expression(cursor, _BIT_OR)
            cursor.expect("AND")
            tree = node("between", value, low, self.expression(cursor, _PREDICATE))
        elif cursor.accept("LIKE"):
            pattern = self.expression(cursor, _UNARY)
            tree = node("like", value, pattern, self.expression(cursor, _UNARY) if cursor.accept("ESCAPE") else NOTHING)
        elif cursor.accept("REGEXP", "RLIKE"):
            tree = node("regexp_like()", value, self.expression(cursor, _BIT_OR))
        elif cursor.accept("SOUNDS LIKE"):
            tree = node("=", node("soundex()", value), node("soundex()", self.expression(cursor, _BIT_OR)))
        elif cursor.accept("MEMBER OF"):
            tree = node("member of", value, self._parenthesized(cursor))
        else:
            cursor.position = start
            return None
        return rewrites.negation(tree) if negated else tree

    def _operand(self, cursor: Cursor) -> Node:
        if sign := cursor.accept("NOT", "!"):
            return rewrites.negation(self.expression(cursor, _NOT if sign == "NOT" else _UNARY))
        if sign := cursor.accept("-", "+", "~", "BINARY"):
            value = self.expression(cursor, _UNARY)
            if sign == "BINARY":
                return rewrites.cast(value, "binary")
            return value if sign == "+" else node(f"unary {sign}", value)
        if cursor.at("("):
            return self._parenthesized(cursor)
        if (literal := self._literal(cursor)) is not None:
            return literal
        if cursor.accept("CASE"):
            return self._case(cursor)
        if cursor.accept("MATCH"):
            return self._match(cursor)
        if cursor.at("INTERVAL") and not self._is_interval_function(cursor):
            cursor.take()
            return rewrites.interval(self.expression(cursor), cursor.take().key)
        if cursor.accept("*"):
            return node("star", ANYTHING)
        if kind_at(cursor) not in ("word", "quoted"):
            cursor.fail("an expression")
        return self._named(cursor)

    def _is_interval_function(self, cursor: Cursor) -> bool:
        if cursor.peek(1) != "(":
            return False
        start = cursor.position
        cursor.take()
        has_commas = len(cursor.group().items()) > 1
        cursor.position = start
        return has_commas

    def _parenthesized(self, cursor: Cursor) -> Node:
        items = self._group(cursor)
        return items[0] if len(items) == 1 else node("row", *items)

    def _group(self, cursor: Cursor) -> list[Node]:
        """The expressions, or the one query, in the parentheses that come next."""
        if _opens_query(cursor):
            return [self.subquery(cursor.group())]
        cursor.expect("(")
        items = self.listed(cursor)
        cursor.expect(")")
        return items

    def _literal(self, cursor: Cursor) -> Node | None:
        if cursor.accept("NULL"):
            return word("null")
        if kind_at(cursor, 1) == "string" and (kind := cursor.accept("DATE", "TIME", "TIMESTAMP")):
            text = read_string(cursor)
            return node("moment", string((time_of_day if kind == "TIME" else moment)(text, DataType("datetime", (6,)))))
        value = read_literal(cursor)
        if isinstance(value, Decimal):
            return number(f"{value:f}")
        if isinstance(value, bytes):
            return string(value.decode(errors="surrogateescape"))
        return None if value is None else string(value)

    def _match(self, cursor: Cursor) -> Node:
        columns = self._group(cursor) if cursor.at("(") else self.listed(cursor)
        cursor.expect("AGAINST")
        inside = cursor.group()
        pattern = self.expression(inside, _BIT_OR)
        inside.accept("IN NATURAL LANGUAGE MODE")
        return node("match", *columns, pattern, *_words(inside))

    def _case(self, cursor: Cursor) -> Node:
        subject = NOTHING if cursor.at("WHEN") else self.expression(cursor)
        parts = [subject]
        while cursor.accept("WHEN"):
            condition = self.expression(cursor)
            cursor.expect("THEN")
            parts += [rewrites.truth(condition) if subject is NOTHING else condition, self.expression(cursor)]
        parts.append(self.expression(cursor) if cursor.accept("ELSE") else word("null"))
        cursor.expect("END")
        return node("case", *parts)

    def _named(self, cursor: Cursor) -> Node:
        if cursor.peek(1) != "(" and (bare := cursor.accept(*_BARE_CALLS)):
            return rewrites.call(bare.lower(), [])
        names = [read_name(cursor).lower()]
        while cursor.accept("."):
            if cursor.accept("*"):
                return node("star", word(names[-1]))
            names.append(read_name(cursor).lower())
        if cursor.at("("):
            return self._over(cursor, self._call(cursor, names[-1]))
        tree = column(names[-1], names[-2] if len(names) > 1 else None)
        if arrow := cursor.accept("->>", "->"):
            tree = node("json_extract()", tree, string(read_string(cursor)))
            return node("json_unquote()", tree) if arrow == "->>" else tree
        return tree

    def _call(self, cursor: Cursor, name: str) -> Node:
        if name == "exists":
            return node(name, rewrites.existence(self._parenthesized(cursor)))
        if name in ("any", "some", "all"):
            return node("any" if name == "some" else name, self._parenthesized(cursor))
        if name == "row":
            return self._parenthesized(cursor)
        cursor.expect("(")
        if name in ("cast", "convert"):
            tree = self._conversion(cursor)
        elif name == "json_value":
            tree = self._json_value(cursor)
        else:
            tree = rewrites.call(name, self._arguments(cursor, name))
        cursor.expect(")")
        return tree

    def _arguments(self, cursor: Cursor, name: str) -> list[Node]:
        arguments = [word(cursor.take().key)] if name in _TAKE_A_UNIT else []
        while not cursor.at(")"):
            if keyword := cursor.accept(*_ARGUMENT_WORDS):
                arguments.append(word(keyword))
            elif cursor.accept("ORDER BY"):
                arguments.append(self.ordering(cursor))
            elif cursor.accept("USING"):
                arguments.append(word(charsets.read_charset_name(cursor)))
            elif not cursor.accept(",", "ALL"):
                arguments.append(self.expression(cursor, _BIT_OR if name == "position" else _OR))
        return arguments

    def _conversion(self, cursor: Cursor) -> Node:
        value = self.expression(cursor)
        if cursor.expect("AS", ",", "USING") == "USING":
            return node("using", value, word(charsets.read_charset_name(cursor)))
        return rewrites.cast(value, *_target(cursor))

    def _json_value(self, cursor: Cursor) -> Node:
        arguments = self.listed(cursor)
        target = _target(cursor) if cursor.accept("RETURNING") else ("char", node("sizes", number(512)), ANYTHING)
        while not cursor.at(")"):
            reaction = self.expression(cursor) if cursor.accept("DEFAULT") else word(cursor.take().key)
            event = cursor.expect("ON EMPTY", "ON ERROR")
            arguments += [] if reaction == word("null") else [word(event), reaction]
        return rewrites.cast(node("json_value()", *arguments), *target)

    def _over(self, cursor: Cursor, call: Node) -> Node:
        cursor.accept("FROM FIRST")
        cursor.accept("RESPECT NULLS")
        if not cursor.accept("OVER"):
            return call
        return node("over", call, self.window(cursor.group()) if cursor.at("(") else word(read_name(cursor)))

    def window(self, cursor: Cursor) -> Node:
        is_named = not cursor.done and cursor.peek() not in ("PARTITION", "ORDER", "ROWS", "RANGE")
        parts = [word(read_name(cursor))] if is_named else []
        if cursor.accept("PARTITION BY"):
            parts.append(node("partition", self.ordering(cursor)))
        if cursor.accept("ORDER BY"):
            parts.append(self.ordering(cursor))
        frame = [part for part in _words(cursor) if part != word("between")]
        if frame and word("and") not in frame:
            frame += [word("and"), word("current"), word("row")]
        return node("window", *parts, *frame)


def _opens_query(cursor: Cursor) -> bool:
    """Tells `(SELECT 1)` and `((SELECT 1) UNION ...)` from `((SELECT 1) + 1)`."""
    depth = 0
    while cursor.peek(depth) == "(":
        depth += 1
    if depth == 0 or cursor.peek(depth) not in ("SELECT", "WITH"):
        return False
    if depth == 1:
        return True
    start = cursor.position
    cursor.take()
    cursor.group()
    following, cursor.position = cursor.peek(), start
    return following in ("UNION", "EXCEPT", "INTERSECT", "ORDER", "LIMIT")


def _words(cursor: Cursor) -> list[Node]:
    return [word(token.value) for token in cursor.tokens[cursor.position :]]


def _target(cursor: Cursor) -> tuple[str, Node, Node]:
    """The type that a value is cast to, its sizes and its character set."""
    cursor.accept("NATIONAL")
    name = cursor.take().key.lower()
    cursor.accept("INTEGER", "INT", "PRECISION")
    sizes = [read_integer(item) for item in cursor.group().items()] if cursor.at("(") else []
    charset = word(charsets.read_charset_name(cursor)) if cursor.accept(*charsets.CHARACTER_SET) else ANYTHING
    cursor.accept("ASCII", "UNICODE", "BINARY")
    name = {"nchar": "char", "character": "char", "real": "double", "dec": "decimal"}.get(name, name)
    if charset == word("binary"):
        name, charset = "binary", ANYTHING
    elif name == "decimal":
        sizes = [*sizes, 0][:2] if sizes else [10, 0]
    elif name == "float" and sizes:
        name, sizes = "double" if sizes[0] > 24 else name, []
    elif name in ("time", "datetime") and sizes == [0]:
        sizes = []
    name += " array" if cursor.accept("ARRAY") else ""
    return name, node("sizes", *map(number, sizes)) if sizes else NOTHING, charset

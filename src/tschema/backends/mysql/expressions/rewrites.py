"""Builds each operator and call in one form, whichever of its spellings was used.

The server prints an expression from its own tree, in which synonyms and negations are already worked out.
"""

from collections.abc import Callable

from tschema.backends.mysql.expressions.tree import ANYTHING, NOTHING, Node, node, number, string, word

ZERO = number(0)

_OPPOSITES = {"=": "<>", "<>": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_CONDITIONS = {*_OPPOSITES, "<=>", "and", "or", "xor", "not", "in", "between", "like", "exists", "member of", "is"}
_SYNONYMS = {
    "substring": "substr", "mid": "substr", "lcase": "lower", "ucase": "upper", "ceil": "ceiling", "power": "pow",
    "character_length": "char_length", "octet_length": "length", "day": "dayofmonth", "sha1": "sha",
    "current_timestamp": "now", "localtime": "now", "localtimestamp": "now", "current_date": "curdate",
    "current_time": "curtime", "schema": "database", "session_user": "user", "system_user": "user",
    "stddev": "std", "stddev_pop": "std", "var_pop": "variance", "json_merge": "json_merge_preserve",
    "atan2": "atan", "geometrycollection": "geomcollection", "position": "locate",
    "st_aswkt": "st_astext", "st_aswkb": "st_asbinary", "st_numinteriorring": "st_numinteriorrings",
    "st_geometryfromtext": "st_geomfromtext", "st_geometryfromwkb": "st_geomfromwkb",
}  # fmt: skip
_CLOCKS = ("now", "curtime", "sysdate", "utc_time", "utc_timestamp")


def truth(condition: Node) -> Node:
    """Where a condition is needed and a value is given, the server writes `0 <> value`."""
    while condition.kind == "<>" and condition.children[0] == ZERO:
        condition = condition.children[1]
    return condition


def negation(condition: Node) -> Node:
    kind, children = condition.kind, condition.children
    if kind == "not":
        return children[0] if children[0].kind in _CONDITIONS else node("<>", ZERO, children[0])
    if kind in ("and", "or"):
        return connective("or" if kind == "and" else "and", *map(negation, children))
    if kind == "xor":
        return node(kind, truth(negation(children[0])), children[1])
    if kind in _OPPOSITES:
        left, right = children
        if right.kind in ("any", "all"):
            right = node("all" if right.kind == "any" else "any", *right.children)
        return operator(_OPPOSITES[kind], left, right)
    return node("not", condition)


def connective(kind: str, *operands: Node) -> Node:
    flat = (part for each in map(truth, operands) for part in (each.children if each.kind == kind else (each,)))
    return node(kind, *flat)


def operator(kind: str, left: Node, right: Node) -> Node:
    if kind == "xor":
        return node(kind, truth(left), truth(right))
    if kind == "=" and right.kind == "any":
        return node("in", left, *right.children)
    if kind == "<>" and right.kind == "all":
        return negation(node("in", left, *right.children))
    if kind in ("=", "<>") and left.kind == right.kind == "row":
        pairs = [operator(kind, *pair) for pair in zip(left.children, right.children, strict=False)]
        return connective("and" if kind == "=" else "or", *pairs)
    if kind == "=" and left == ZERO:
        return node("not", right)
    if kind == "+" and left.kind == "interval":
        return node(kind, right, left)
    return node(kind, left, right)


def existence(query: Node) -> Node:
    """The query of an EXISTS, in which the server puts 1 for a star."""
    if query.kind == "starred items":
        return node("items", node("item", number(1), ANYTHING))
    if query.kind not in ("query", "terms", "select"):
        return query
    return query._replace(children=tuple(map(existence, query.children)))


def membership(value: Node, choices: list[Node]) -> Node:
    is_single = len(choices) == 1 and choices[0].kind != "query"
    return operator("=", value, choices[0]) if is_single else node("in", value, *choices)


def test(value: Node, what: str) -> Node:
    """`value IS what`. The server uses such tests to write the negation of a subquery's result, too."""
    if what in ("NULL", "UNKNOWN"):
        return node("is", value, word("null"))
    if value.kind == "exists" or (value.kind == "in" and value.children[1].kind == "query"):
        return value if what == "TRUE" else negation(value)
    return node("is", truth(value), word(what))


def cast(value: Node, target: str, sizes: Node = NOTHING, charset: Node = ANYTHING) -> Node:
    return node("cast", value, word(target), sizes, charset)


def interval(amount: Node, unit: str) -> Node:
    return node("interval", amount, word(unit.lower().removeprefix("sql_tsi_")))


def _shifted(sign: str) -> Callable[[Node, Node], Node]:
    return lambda start, by: node(sign, start, by if by.kind == "interval" else interval(by, "day"))


#: By name and number of arguments.
_EXPANSIONS: dict[tuple[str, int], Callable[..., Node]] = {
    ("mod", 2): lambda left, right: node("%", left, right),
    ("isnull", 1): lambda value: node("is", value, word("null")),
    ("instr", 2): lambda text, part: node("locate()", part, text),
    ("date_add", 2): _shifted("+"),
    ("adddate", 2): _shifted("+"),
    ("date_sub", 2): _shifted("-"),
    ("subdate", 2): _shifted("-"),
    ("timestampadd", 3): lambda unit, amount, start: node("+", start, interval(amount, unit.text)),
    ("timestampdiff", 3): lambda unit, *ends: node("timestampdiff()", word(unit.text.removeprefix("sql_tsi_")), *ends),
    ("datediff", 2): lambda left, right: node("-", node("to_days()", left), node("to_days()", right)),
    ("date", 1): lambda value: cast(value, "date"),
    ("time", 1): lambda value: cast(value, "time", ANYTHING),
    ("timestamp", 1): lambda value: cast(value, "datetime", ANYTHING),
    ("json_length", 2): lambda document, path: node("json_length()", node("json_extract()", document, path)),
    ("rollup_group_item", 2): lambda value, _: value,
    ("rollup_sum_switcher", 1): lambda value: value,
    ("round", 1): lambda value: node("round()", value, ZERO),
    ("week", 1): lambda value: node("week()", value, ZERO),
    ("weekofyear", 1): lambda value: node("week()", value, number(3)),
    ("yearweek", 1): lambda value: node("yearweek()", value, ZERO),
    ("from_unixtime", 2): lambda value, form: node("date_format()", node("from_unixtime()", value), form),
    ("bin", 1): lambda value: node("conv()", value, number(10), number(2)),
    ("oct", 1): lambda value: node("conv()", value, number(10), number(8)),
    ("log", 1): lambda value: node("ln()", value),
    ("count", 1): lambda value: node("count()", ZERO if value.kind == "star" else value),
}


def call(name: str, arguments: list[Node]) -> Node:
    name = _SYNONYMS.get(name, name)
    if name in ("substr", "locate", "char"):
        arguments = [argument for argument in arguments if argument.kind != "word"]
    elif name in _CLOCKS and arguments == [ZERO]:
        arguments = []
    elif name == "if" and arguments:
        arguments[0] = truth(arguments[0])
    elif name == "trim":
        return _trim(arguments)
    elif name == "group_concat":
        arguments += [] if word("separator") in arguments else [word("separator"), string(",")]
    if expansion := _EXPANSIONS.get((name, len(arguments))):
        return expansion(*arguments)
    return node(f"{name}()", *arguments)


def _trim(arguments: list[Node]) -> Node:
    side = next((argument.text for argument in arguments if argument.kind == "word"), "both")
    name = {"leading": "ltrim()", "trailing": "rtrim()"}.get(side, "trim()")
    return node(name, *(argument for argument in arguments if argument.kind != "word"))

"""The trees of the pieces of SQL that the model holds as text."""

from functools import lru_cache

from tschema.backends.postgresql.grammar import Node, parse_tree
from tschema.syntax.lexer import SyntaxProblem

#: What stands before an expression when it is parsed. The locations in its tree count this too.
EXPRESSION_PREFIX = "SELECT ("


@lru_cache(maxsize=2048)
def statement_tree(sql: str) -> Node:
    """The wrapped node of one statement. It is shared, so nothing may change it."""
    trees = parse_tree(sql)
    if len(trees) != 1:
        raise SyntaxProblem("expected one statement", 0)
    return trees[0]


def as_query(expression: str) -> str:
    return f"{EXPRESSION_PREFIX}{expression}\n)"


def expression_tree(expression: str) -> Node:
    select = statement_tree(as_query(expression))["SelectStmt"]
    if "targetList" not in select:
        raise SyntaxProblem("expected an expression", 0)
    value: Node = select["targetList"][0]["ResTarget"]["val"]
    return value

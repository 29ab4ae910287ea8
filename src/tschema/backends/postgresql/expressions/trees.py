"""The trees of the pieces of SQL that the model holds as text."""

from functools import lru_cache

from tschema.backends.postgresql.grammar import Node, parse_tree
from tschema.syntax.lexer import SyntaxProblem

#: What stands before an expression when it is parsed. The locations in its tree count this too.
EXPRESSION_PREFIX = "SELECT ("
#: The same for the body of a routine in SQL's own syntax.
BODY_PREFIX = "CREATE FUNCTION f() RETURNS int "


@lru_cache(maxsize=2048)
def statement_tree(sql: str) -> Node:
    """The wrapped node of one statement. It is shared, so nothing may change it."""
    trees = parse_tree(sql)
    if len(trees) != 1:
        raise SyntaxProblem("expected one statement", 0)
    return trees[0]


def body_tree(body: str) -> Node:
    tree: Node = statement_tree(BODY_PREFIX + body)["CreateFunctionStmt"]["sql_body"]
    return tree


def expression_tree(expression: str) -> Node:
    select = statement_tree(f"{EXPRESSION_PREFIX}{expression}\n)")["SelectStmt"]
    if "targetList" not in select:
        raise SyntaxProblem("expected an expression", 0)
    value: Node = select["targetList"][0]["ResTarget"]["val"]
    return value

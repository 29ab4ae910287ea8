"""The tree that an expression or a query is read into, and what it takes for two trees to be the same."""

from collections.abc import Iterator
from typing import NamedTuple

from tschema.backends.base.comparer import all_same
from tschema.backends.mysql.literals import as_catalogued


class Node(NamedTuple):
    #: An operator, a function's name with `()` after it, a clause, or the kind of a leaf.
    kind: str
    children: tuple["Node", ...] = ()
    text: str = ""


#: Stands where a statement leaves something to the server, such as an alias or a character set. It matches anything.
ANYTHING = Node("anything")
NOTHING = Node("nothing")


def node(kind: str, *children: Node) -> Node:
    return Node(kind, children)


def word(text: str) -> Node:
    return Node("word", text=text.lower())


def number(value: object) -> Node:
    return Node("number", text=str(value))


def string(text: str) -> Node:
    return Node("string", text=text)


def column(name: str, table: str | None = None) -> Node:
    """The server adds the table to each name that lacks one, and there can be only one that fits."""
    return Node("column", (ANYTHING if table is None else word(table),), name.lower())


def walk(tree: Node) -> Iterator[Node]:
    waiting = [tree]
    while waiting:
        yield (current := waiting.pop())
        waiting += current.children


def same(left: Node, right: Node) -> bool | None:
    """None where they differ in a way that the server's own rewriting could explain."""
    for one, other in ((left, right), (right, left)):
        if one.kind == "anything":
            return True
        if one.kind == "either":
            answers = [same(choice, other) for choice in one.children]
            return True if True in answers else None if None in answers else False
    if {left.kind, right.kind} == {"items", "starred items"}:
        # A star stands for the columns that there were when the view was made, which is no longer known.
        return same(left._replace(kind="items"), right._replace(kind="items")) or None
    if (left.kind, len(left.children)) != (right.kind, len(right.children)):
        return False
    if left.text != right.text:
        return None if as_catalogued(left.text) == right.text or as_catalogued(right.text) == left.text else False
    has_operands = len(left.children) > 1 and left.kind != "item"
    return all_same(map(_same_operand if has_operands else same, left.children, right.children))


def _same_operand(left: Node, right: Node) -> bool | None:
    """Where two character sets meet, the server converts one operand by itself."""
    for one, other in ((left, right), (right, left)):
        if one.kind == "using" and other.kind not in ("using", "either", "anything"):
            return same(one.children[0], other)
    return same(left, right)

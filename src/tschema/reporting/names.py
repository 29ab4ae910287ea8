"""Takes names apart, so that `OrderItems`, `order_items` and `order_item_id` can be seen to belong together."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[^\W_A-Z]+")
_IRREGULAR = {"people": "person", "children": "child", "indices": "index", "aliases": "alias", "movies": "movie"}


def namespace_of(table: str) -> str:
    """Empty for a table in the default schema."""
    return table.rpartition(".")[0]


def words(name: str) -> tuple[str, ...]:
    """As spelled, without the schema."""
    return tuple(_WORD.findall(name.rpartition(".")[2]))


@lru_cache(maxsize=4096)
def stems(name: str) -> tuple[str, ...]:
    """The words in lower case and in the singular."""
    return tuple(singular(word.lower()) for word in words(name))


def singular(word: str) -> str:
    """Good enough for English table names. A word and its plural need only give the same answer."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes", "tuses")):
        return word[:-2]
    return word if word.endswith(("ss", "tus")) or len(word) < 3 else word.removesuffix("s")

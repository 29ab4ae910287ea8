"""Which refusals are not certain, because a statement that was not followed may have prepared the ground."""

import re
from collections.abc import Iterable

from tschema.model.schema import Unchecked
from tschema.syntax.lexer import has_word

#: The refusals that depend on what exists, and the name that each is about.
_ABOUT = re.compile(r"(\S+)(?: of \S+)? (?:already exists|does not exist)| has no (?:[a-z_]+ )+(\S+)$")


def unfollowed_cause(refusal: Unchecked, earlier: Iterable[Unchecked]) -> Unchecked | None:
    """An earlier block or call that names the very object which is found to be missing, or in the way."""
    if not (about := _ABOUT.search(refusal.reason)):
        return None
    name = (about[1] or about[2]).rpartition(".")[2]
    blocks = (entry for entry in earlier if not (entry.refused or entry.unparsable or entry.table))
    return next((block for block in blocks if has_word(block.sql, name)), None)

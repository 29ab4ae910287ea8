"""The names that the server gives to what a statement leaves unnamed."""

import re
from collections.abc import Collection
from itertools import count

from tschema.model.table import Check, ForeignKey, Index

FOREIGN_KEY_MARK, CHECK_MARK = "_ibfk_", "_chk_"

_NUMBERED = re.compile(rf".+(?:{FOREIGN_KEY_MARK}|{CHECK_MARK})\d+", re.DOTALL)


def index_name(index: Index, taken: Collection[str]) -> str:
    stem = _stem(index)
    used = {"primary", *(name.lower() for name in taken)}
    if stem.lower() not in used:
        return stem
    return next(name for number in count(2) if (name := f"{stem[:60]}_{number}").lower() not in used)


def last_number(table: str, mark: str, names: Collection[str]) -> int:
    """The highest N among the names like `table_ibfk_N`."""
    endings = (name.removeprefix(table + mark) for name in names if name.startswith(table + mark))
    return max((int(ending) for ending in endings if ending.isdecimal() and len(ending) < 10), default=0)


def after_table_rename(name: str, mark: str, old: str, new: str) -> str:
    return new + name.removeprefix(old) if name.startswith(old + mark) else name


def looks_generated(part: Index | ForeignKey | Check) -> bool:
    if isinstance(part, Index):
        stem, name = _stem(part).lower(), part.name.lower()
        if part.implicit or name == stem or re.fullmatch(rf"{re.escape(stem[:60])}_\d+", name):
            return True
    # A dump names the constraint, and so the index that the server then makes for it.
    return _NUMBERED.fullmatch(part.name) is not None


def _stem(index: Index) -> str:
    return index.keys[0].column or "functional_index"

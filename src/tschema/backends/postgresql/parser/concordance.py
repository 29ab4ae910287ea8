"""Which tables may name something, so that a DROP or a RENAME need not read every table of a large schema."""

import re
from collections import defaultdict

from tschema.backends.postgresql.expressions.references import parts_of, pieces_of
from tschema.model.table import Table

_WORD = re.compile(r"\w+")


class Concordance:
    """It reads a table only when it is next asked, and forgets nothing: each answer must still be checked."""

    def __init__(self, tables: dict[str, Table]) -> None:
        self._tables = tables
        self._unread = dict.fromkeys(tables)
        self._by_word: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def touch(self, table: str) -> None:
        self._unread[table] = None

    def naming(self, name: str) -> list[str]:
        """The tables that may have a name in their SQL, their columns' types or their foreign keys."""
        for table in self._unread.keys() & self._tables.keys():
            for word in set(_WORD.findall(_text(self._tables[table]).lower())):
                self._by_word[word][table] = None
        self._unread.clear()
        lists = [self._by_word.get(word, {}) for word in _WORD.findall(name.lower())]
        return sorted(table for table in (min(lists, key=len) if lists else self._tables) if table in self._tables)


def _text(table: Table) -> str:
    parts = [table, *(part for _, part in parts_of(table))]
    texts = [piece.text for part in parts for piece in pieces_of(part, None)]
    texts += [column.type for column in table.columns.values()]
    return " ".join(texts + [key.parent for key in table.foreign_keys.values()])

"""The options of a table, a database, a column or a routine."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

from tschema.backends.mysql import charsets
from tschema.backends.mysql.literals import read_string
from tschema.model.schema import Function
from tschema.model.table import NO_OPTIONS, Column, Index, Table
from tschema.syntax.clauses import read_name
from tschema.syntax.cursor import Cursor

Part = TypeVar("Part", Column, Index, Function)

#: The options that the catalog shows, each with the value that takes it away again.
UNSET = {
    "engine": "InnoDB", "row_format": "default", "key_block_size": "0", "compression": "none", "encryption": "n",
    "stats_persistent": "default", "stats_auto_recalc": "default", "stats_sample_pages": "default",
    "pack_keys": "default", "min_rows": "0", "max_rows": "0", "avg_row_length": "0", "checksum": "0",
    "delay_key_write": "0",
}  # fmt: skip

_NOT_MODELLED = (
    "AUTO_INCREMENT", "AUTOEXTEND_SIZE", "CONNECTION", "DATA DIRECTORY", "INDEX DIRECTORY", "ENGINE_ATTRIBUTE",
    "INSERT_METHOD", "PASSWORD", "SECONDARY_ENGINE_ATTRIBUTE", "SECONDARY_ENGINE", "TABLESPACE", "STORAGE", "UNION",
    "READ ONLY",
)  # fmt: skip
_OPTIONS = (*map(str.upper, UNSET), "TABLE_CHECKSUM", *_NOT_MODELLED)
_ENGINES = {
    "innodb": "InnoDB", "innobase": "InnoDB", "myisam": "MyISAM", "heap": "MEMORY", "merge": "MRG_MYISAM",
    "ndb": "ndbcluster", "ndbcluster": "ndbcluster",
}  # fmt: skip


def engine_name(name: str) -> str:
    """Spells a storage engine's name as the server does."""
    return _ENGINES.get(name.lower(), name.upper())


def with_option(part: Part, name: str, value: str | None) -> Part:
    """Returns the part with one option set, or taken away if its value is None."""
    options = {key: text for key, text in {**part.options, name: value}.items() if text is not None}
    return replace(part, options=options or NO_OPTIONS)


def read_options(cursor: Cursor) -> dict[str, str]:
    """As many options as come next. `charset` and `collate` are as written: see `stated_collation`."""
    options = {}
    while True:
        start = cursor.position
        cursor.accept(",")
        cursor.accept("DEFAULT")
        if word := cursor.accept(*charsets.CHARACTER_SET, "COLLATE"):
            options["collate" if word == "COLLATE" else "charset"] = charsets.read_charset_name(cursor)
        elif cursor.accept("COMMENT"):
            cursor.accept("=")
            options["comment"] = read_string(cursor)
        elif word := cursor.accept(*_OPTIONS):
            cursor.accept("=")
            if word == "ENGINE":
                options["engine"] = engine_name(read_name(cursor))
            else:
                value = cursor.group().source() if cursor.at("(") else cursor.take().value
                options[word.lower().removeprefix("table_")] = value.lower()
        else:
            cursor.position = start
            return options


def stated_collation(options: Mapping[str, str], inherited: str | None, otherwise: str | None) -> str | None:
    """The collation that options choose. `inherited` is what DEFAULT stands for."""
    if options.get("collate", "default") != "default":
        return options["collate"]
    if "charset" not in options:
        return otherwise
    return inherited if options["charset"] == "default" else charsets.default_collation(options["charset"])


def set_options(table: Table, options: Mapping[str, str], database_collation: str | None) -> None:
    changes = {name: None if value == UNSET[name] else value for name, value in options.items() if name in UNSET}
    changes["collation"] = stated_collation(options, database_collation, table.options.get("collation"))
    table.options = {name: value for name, value in (table.options | changes).items() if value is not None}
    if "comment" in options:
        table.comment = options["comment"] or None

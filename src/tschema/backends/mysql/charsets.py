"""Character sets and collations. The model holds only the collation, whose name starts with its character set's."""

from tschema.syntax.clauses import read_name
from tschema.syntax.cursor import Cursor

SERVER_DEFAULT = "utf8mb4_0900_ai_ci"
CHARACTER_SET = ("CHARACTER SET", "CHAR SET", "CHARSET")

#: The default collation of each character set, where that is not `general_ci`.
_DEFAULTS = {
    "utf8mb4": "0900_ai_ci",
    "hp8": "english_ci",
    "latin5": "turkish_ci",
    "tis620": "thai_ci",
    "euckr": "korean_ci",
    **dict.fromkeys(("latin1", "dec8", "swe7"), "swedish_ci"),
    **dict.fromkeys(("big5", "gb2312", "gbk", "gb18030"), "chinese_ci"),
    **dict.fromkeys(("ujis", "sjis", "cp932", "eucjpms"), "japanese_ci"),
}
_WIDTHS = {
    **dict.fromkeys(("big5", "sjis", "euckr", "gb2312", "gbk", "ucs2", "cp932"), 2),
    **dict.fromkeys(("utf8mb3", "ujis", "eucjpms"), 3),
    **dict.fromkeys(("utf8mb4", "utf16", "utf16le", "utf32", "gb18030"), 4),
}


def modern_name(name: str) -> str:
    """A character set or a collation as servers since 8.0.30 spell it."""
    charset, mark, rest = name.lower().partition("_")
    return ("utf8mb3" if charset == "utf8" else charset) + mark + rest


def read_charset_name(cursor: Cursor) -> str:
    cursor.accept("=")
    return modern_name(read_name(cursor))


def charset_of(collation: str) -> str:
    return collation.partition("_")[0]


def default_collation(charset: str) -> str:
    return charset if charset == "binary" else f"{charset}_{_DEFAULTS.get(charset, 'general_ci')}"


def binary_collation(collation: str) -> str:
    """What the BINARY attribute of a column makes of the collation that it would have had."""
    return collation if collation == "binary" else f"{charset_of(collation)}_bin"


def bytes_per_character(collation: str | None) -> int:
    return _WIDTHS.get(charset_of(collation or SERVER_DEFAULT), 1)

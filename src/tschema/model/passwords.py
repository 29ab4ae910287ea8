"""Hides the passwords that a statement gives to accounts, wherever its text is shown."""

import re

HIDDEN = "***"

#: Inside dynamic SQL each quote is doubled.
_VALUE = r"""''[^']+''|[EN]?'(?:[^'\\]|''|\\.)*'|"[^"]*"|\$(?P<tag>\w*)\$.*?\$(?P=tag)\$"""
_ANYWHERE = re.compile(
    rf"(?is)(?P<before>\bPASSWORD\s+|\bIDENT\w+\s+(?:WITH\s+\S+\s+)?(?:BY|AS)\s+(?:PASSWORD\s+)?)(?:{_VALUE})"
)
# Elsewhere the word may be a column's name, with its type or its new value after it.
_OF_AN_ACCOUNT = re.compile(
    r"(?is)(?P<before>\b(?:(?:CREATE|ALTER)\s+(?:USER|ROLE|GROUP|SERVER|SUBSCRIPTION)|CHANGE\s+(?:MASTER|REPLICATION))\b"
    r"[^;]*?(?:PASSWORD(?:\s*=\s*|\s+)|\bIDENT\w+\s+BY\s+)|^SET\s+PASSWORD\b[^=;]*=\s*)"
    rf"(?!(?:NULL|EXPIRE|HISTORY|REUSE|REQUIRE|RANDOM)\b)(?:{_VALUE}|[^\s;']+)"
)
_MAY_HOLD_ONE = re.compile("(?i)passw|ident")
_ABOUT_ROWS = re.compile(r"(?i)\s*(?:INSERT|REPLACE|UPDATE|DELETE|MERGE|COMMENT)\b")


def without_passwords(sql: str) -> str:
    if _ABOUT_ROWS.match(sql) or not _MAY_HOLD_ONE.search(sql):
        return sql
    return _OF_AN_ACCOUNT.sub(rf"\g<before>{HIDDEN}", _ANYWHERE.sub(rf"\g<before>{HIDDEN}", sql))

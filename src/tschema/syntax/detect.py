"""Guesses a schema's dialect from its path and its text."""

import re
from collections import Counter
from pathlib import PurePath

#: Enough to tell by, and quick on a file of any size.
_SAMPLE = 500_000

SUFFIXES = {".cql": "cassandra", ".json": "elasticsearch"}

_PATH_WORDS = {
    "postgresql": r"postgres(?:ql)?|pg|pgsql|psql",
    "mysql": r"mysql|mariadb",
    "sqlite": r"sqlite",
    "cassandra": r"cassandra|scylla(?:db)?",
}

_DUMP_HEADINGS = {
    "postgresql": r"^-- PostgreSQL database dump",
    "mysql": r"^-- (?:MySQL|MariaDB) dump|^-- phpMyAdmin",
    "sqlite": r"\APRAGMA foreign_keys=OFF;",
}

#: Spellings that only some dialects have. They are looked for outside comments and strings, in lower case.
_MARKS = {
    ("postgresql",): (
        r"\b(?:big|small)serial\b", r"\bbytea\b", r"\bjsonb\b", r"\btimestamptz\b", r"\bwith(?:out)? time zone\b",
        r"::\w", r"\bcreate (?:extension|domain|sequence|policy)\b", r"\bas enum\b", r"\bplpgsql\b", r"\bpublic\.",
        r"\busing (?:gin|gist|brin)\b", r"\bconcurrently\b", r"\bas identity\b", r"\bcomment on\b", r"\w\[\]",
        r"\balter table only\b", r"\bowner to\b", r"\bpartition of\b", r"\brow level security\b", r"\bnot valid\b",
        r"\b(?:set|drop) not null\b", r"\balter column \S+ type\b", r"\bcharacter varying\b", r"\w serial\b",
        r"\bgen_random_uuid\b", r"\bexecute (?:function|procedure)\b", r"\binclude ?\(", r"\bcitext\b|\btsvector\b",
    ),
    ("mysql",): (
        r"\bauto_increment\b", r"\bengine ?=", r"\b(?:charset|character set)\b", r"\bunsigned\b", r"\bdelimiter\b",
        r"\b(?:tiny|medium|long)(?:blob|text)\b", r"\b(?:tiny|medium|small|big)?int ?\(\d", r"\w enum ?\(", r"/\*!",
        r", ?(?:unique |fulltext )?(?:key|index) (?:\S+ ?)?\(", r"\bon update current_timestamp\b", r"\bvarbinary\b",
        r"\bmodify (?:column )?\w", r"\badd (?:unique )?(?:index|key)\b", r"\bcomment ?=? ?''", r"\bdatetime ?\(\d",
    ),
    ("sqlite",): (
        r"\bautoincrement\b", r"\bwithout rowid\b", r"\bpragma \w", r"\bcreate virtual table\b", r"\) ?strict\b",
        r"\bcollate nocase\b", r"\b(?:datetime|date|strftime) ?\( ?''", r"\braise ?\( ?(?:abort|fail|ignore)\b",
        r"\bsqlite_\w",
    ),
    ("cassandra",): (
        r"\bkeyspace\b", r"\bclustering order\b", r"\b(?:frozen|map|set|list) ?<", r"\btimeuuid\b",
        r"\bprimary key ?\( ?\(", r"\b(?:with|and) (?:compaction|gc_grace_seconds|default_time_to_live) ?=",
    ),
    ("mysql", "sqlite"): (r"`", r"[\w`\"] datetime\b"),
    ("postgresql", "cassandra"): (r"\w uuid\b(?! ?\()", r"\$\w*\$", r"\bcreate type\b"),
    ("postgresql", "mysql"): (r"\bnow ?\( ?\)", r"\badd constraint\b"),
}  # fmt: skip

_COMMENT_OR_STRING = re.compile(
    r"--[^\n]*|^\s*(?:#|//)[^\n]*|/\*(?!!).*?(?:\*/|\Z)|('[^']*')", re.DOTALL | re.MULTILINE
)


def likely_dialects(text: str, path: PurePath | None = None) -> list[str]:
    """The dialects with the most evidence for them: one if it is clear, several for a toss-up, none for no clue."""
    if path and path.suffix.lower() in SUFFIXES:
        return [SUFFIXES[path.suffix.lower()]]
    text = text[:_SAMPLE]
    if text.lstrip().startswith("{"):
        return [SUFFIXES[".json"]]
    scores: Counter[str] = Counter()
    for dialect, heading in _DUMP_HEADINGS.items():
        if re.search(heading, text[:2000], re.MULTILINE):
            return [dialect]
    code = " ".join(_COMMENT_OR_STRING.sub(lambda found: "''" if found[1] else " ", text).lower().split())
    for dialects, marks in _MARKS.items():
        scores.update(dict.fromkeys(dialects, sum(1 for mark in marks if re.search(mark, code))))
    if path and (named := dialect_in_path(path)):
        scores[named] += 2
    best = max(scores.values())
    leaders = [dialect for dialect, score in scores.items() if score == best > 0]
    return [named] if path and named in leaders and named else leaders


def dialect_in_path(path: PurePath) -> str | None:
    """The dialect that the nearest part of the path names, as `mysql/v8/schema.sql` and `schema.pg.sql` do."""
    for part in reversed(path.parts):
        named = [name for name, words in _PATH_WORDS.items() if re.search(rf"(?i)(?<![a-z])({words})(?![a-z])", part)]
        if named:
            return named[0] if len(named) == 1 else None
    return None

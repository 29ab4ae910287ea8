"""Findings that are true, but ask nothing of the reader, become notes. They keep their keys for baselines."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import wraps

from tschema.linter.rule import Problem
from tschema.linter.steps import Step
from tschema.linter.subject import Subject
from tschema.model.kinds import Kind
from tschema.model.schema import Unchecked
from tschema.replay.changes import stem
from tschema.syntax.lexer import has_word
from tschema.syntax.partial import HOLE, fits
from tschema.syntax.reach import UNKNOWN_CODE, Touch, reach_of

_LIBSQL_ALTER = re.compile(r"\bALTER\s+COLUMN\s+\S+\s+TO\s", re.IGNORECASE)


def softened(problem: Problem, reason: str | None) -> Problem:
    """Returns the problem as a note that gives the reason; with no reason, as it is."""
    if not reason or problem.severity == "note":
        return problem
    return replace(problem, detail=f"{problem.detail} {reason}", severity="note")


def once_for_statement(step: Step, problems: Iterable[Problem]) -> Iterator[Problem]:
    """A statement's warnings on several parts of a table have one cause and one fix."""
    return (replace(problem, series=f"statement {step.position}") for problem in problems)


def unless_libsql(problem: Problem, sql: str) -> Problem:
    """Nobody writes this form for SQLite itself."""
    return softened(problem, "libSQL can, and this is its syntax." if _LIBSQL_ALTER.search(sql) else None)


def code_of(entry: Unchecked) -> str:
    """The SQL that an entry which was not followed may have run."""
    return "\n".join(entry.could_run) if entry.could_run else entry.sql


def may_name(entry: Unchecked, *names: str) -> bool:
    """Code whose SQL cannot be seen may name anything."""
    code = code_of(entry)
    return code == UNKNOWN_CODE or all(has_word(code, name.rpartition(".")[2]) for name in names)


def unless_changed(subject: Subject, problem: Problem, *objects: tuple[Kind, str | None, str]) -> Problem:
    """For a finding on objects, each by its kind, table and name, that code may have dropped or altered."""
    for entry in (each for each in subject.schema.unchecked if each.could_run and each.location):
        touches = (touch for touch in reach_of(entry, subject.dialect) if touch.does != "add")
        if any(_reaches(touch, *each) for touch in touches for each in objects):
            return softened(problem, f"The statement at {entry.location} may have changed that.")
    return problem


def _reaches(touch: Touch, kind: Kind, table: str | None, name: str) -> bool:
    """A loop over tables that it does not name is the upkeep of partitions. One over routines may well mend them."""
    if kind != "function" and not f"{touch.table}{touch.name}".strip(HOLE):
        return False
    pairs = ((touch.table, table or ""), (touch.name, name), (touch.about, name))
    return kind in touch.kinds and all(fits(*(stem(each).rpartition(".")[2] for each in pair)) for pair in pairs)


def unless_unfollowed(check: Callable[[Subject], Iterable[Problem]]) -> Callable[[Subject], Iterator[Problem]]:
    """For a rule that reports what a table lacks, which a statement that was not followed may have given it."""

    @wraps(check)
    def checked(subject: Subject) -> Iterator[Problem]:
        placed = (entry for entry in subject.schema.unchecked if entry.location)
        unfollowed = [entry for entry in placed if any(has_word(code_of(entry), word) for word in ("ALTER", "INDEX"))]
        for problem in check(subject):
            cause = next((each for each in unfollowed if may_name(each, problem.table or "", *problem.columns)), None)
            yield softened(problem, f"The statement at {cause.location} may have changed that." if cause else None)

    return checked

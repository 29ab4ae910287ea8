"""Says so in a finding where its object is only taken to exist, or has a name that only the server will know."""

from collections.abc import Sequence
from dataclasses import replace

from tschema.linter.finding import Finding
from tschema.linter.rule import Problem
from tschema.model.action import Action
from tschema.syntax.partial import HOLE

LOSSES = ("drop-table", "drop-column")


def in_program(problem: Problem) -> Problem:
    """For a loss in the SQL that a migration in Go is sure to run, which is not all that it does."""
    detail = f"{problem.detail} The program around it was not judged."
    return replace(problem, detail=detail, severity=problem.severity or "warning")


def hedged(finding: Finding, actions: Sequence[Action]) -> Finding:
    """`actions` are its statement's. Where data is at stake, it never sinks to a note."""
    subject, is_loss = finding.name or next(iter(finding.columns), finding.table), finding.rule in LOSSES
    if any(action.name == subject and action.verb == "drop" and "assumed" in action.flags for action in actions):
        detail = f"{finding.detail} That is if it exists, which the migrations before it do not show."
        return replace(finding, detail=detail, severity="warning" if is_loss and finding.severity != "note" else "note")
    if HOLE in finding.detail and any("in_block" in action.flags for action in actions):
        return replace(finding, detail=f"{finding.detail} The code works out what stands for {HOLE} as it runs.")
    return finding

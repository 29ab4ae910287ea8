"""Says so in a finding where its object is only taken to exist, or has a name that only the server will know."""

from collections.abc import Sequence
from dataclasses import replace

from tschema.linter.finding import Finding
from tschema.model.action import Action
from tschema.syntax.partial import HOLE

_LOSSES = ("drop-table", "drop-column")


def hedged(finding: Finding, actions: Sequence[Action]) -> Finding:
    """`actions` are its statement's. Where data is at stake, it never sinks to a note."""
    subject, is_loss = finding.name or next(iter(finding.columns), finding.table), finding.rule in _LOSSES
    if any(action.name == subject and action.verb == "drop" and "assumed" in action.flags for action in actions):
        detail = f"{finding.detail} That is if it exists, which the migrations before it do not show."
        return replace(finding, detail=detail, severity="warning" if is_loss and finding.severity != "note" else "note")
    if HOLE in finding.detail and any("in_block" in action.flags for action in actions):
        is_nameless = not (finding.table or finding.name or "").strip(HOLE)
        detail = f"{finding.detail} The code works out what stands for {HOLE} as it runs."
        return replace(finding, detail=detail, severity="note" if is_nameless and not is_loss else finding.severity)
    return finding

"""`migrate` for a fleet: plan every member, then run the canaries, then the rest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any

from tschema.api.apply import migrate
from tschema.api.obstacles import unexplained
from tschema.api.status import status
from tschema.backends import get_backend
from tschema.errors import TschemaError, UnknownStore
from tschema.fleet.crew import Crew, done, failed, not_started
from tschema.fleet.member import Member, neighbours_schemas
from tschema.fleet.results import TargetResult
from tschema.migration.results import MigrateResult
from tschema.model.events import listening, warn
from tschema.model.version import ZERO

if TYPE_CHECKING:
    from tschema.drift.outcome import Drift

Options = dict[str, Any]

_MOST_LISTED = 5
#: The options of `migrate` that say which schema is meant.
_SOURCE = ("schema_dir", "store", "config")
_OWN_STORE = "--store applies to every target. For one alone, give it the key `store` in the targets file"


@dataclass(frozen=True)
class Rollout:
    crew: Crew
    members: Sequence[Member]
    #: The keyword arguments of `migrate`.
    options: Options
    allow_drift: bool
    #: The digests that a reviewer has approved. With none, any plan will do.
    approved: frozenset[str]

    def plan(self, member: Member) -> TargetResult:
        """A dry run. It counts as failed if the run would be refused, or the member has drifted."""
        options: Options = member.options(self.options) | {"dry_run": True, "expect_plan": None}
        try:
            planned = migrate(member.target, **options, cancel=self.crew.cancel)
        except UnknownStore as doubt:
            raise TschemaError(f"{doubt}\n{_OWN_STORE}" if "--store" in str(doubt) else str(doubt)) from None
        error = self._refusal(member, planned)
        if not error and (drift := _drift(member, self.members, self.options, planned)):
            if self.allow_drift:
                warn(re.sub(r"\s*\n\s*", "; ", drift).replace(":;", ":", 1))
            else:
                error = TschemaError(f"{drift}\n--allow-drift goes on regardless")
        return failed(member, error, planned) if error else done(member, planned)

    def _refusal(self, member: Member, planned: MigrateResult) -> TschemaError | None:
        """Returns why the member's run would be refused. One that has nothing to do needs no approval."""
        if self.approved and planned.plan.stages and planned.digest not in self.approved:
            # It may be the rest of an approved plan, and the rule for that is the run's own.
            options: Options = member.options(self.options) | {"dry_run": True}
            try:
                with listening(lambda event: None):
                    migrate(member.target, **options, cancel=self.crew.cancel)
            except TschemaError as error:
                return error.with_traceback(None)
        waived = "clash" if self.options.get("skip_checks") else None
        certain = [each.message for each in planned.obstacles if each.certain and each.kind != waived]
        return TschemaError("\n".join(certain)) if certain else None

    def run(self, planned: Sequence[TargetResult], canary: int) -> list[TargetResult]:
        """Upgrades the canaries one by one, then the rest. Those with nothing to do go first, and are no canaries."""
        members = self.members
        plans = {each.name: each.result for each in planned if isinstance(each.result, MigrateResult)}
        clusters = [list(group) for _, group in groupby(members, lambda member: member.cluster or id(member))]
        idle, busy = list[list[Member]](), list[list[Member]]()
        for cluster in clusters:
            (busy if any(plans[member.name].plan.stages for member in cluster) else idle).append(cluster)

        def upgrade(member: Member) -> TargetResult:
            options, plan = member.options(self.options), plans[member.name]
            if self.approved and not plan.plan.stages:
                options |= {"expect_plan": plan.digest}
            return done(member, migrate(member.target, **options, cancel=self.crew.cancel))

        self.crew.watcher.begin("migrating", len(members))
        results: dict[str, TargetResult] = {}
        for wave, alone in ((idle, False), (busy[:canary], True), (busy[canary:], False)):
            if all(each.ok for each in results.values()):
                results |= {each.name: each for each in self.crew.write(wave, upgrade, alone)}
        found = (results.get(member.name) or not_started(member) for member in members)
        return [replace(each, planned=plans[each.name]) if each.outcome == "not-started" else each for each in found]


def held_back(planned: TargetResult) -> TargetResult:
    """Returns what becomes of a member's dry run when the rollout does not begin."""
    plan = planned.result if isinstance(planned.result, MigrateResult) else None
    return replace(planned, outcome="failed" if planned.error else "not-started", result=None, planned=plan)


def _drift(member: Member, members: Sequence[Member], options: Options, planned: MigrateResult) -> str:
    """Says how a member departs from the version that it records. So one that is only behind has not drifted."""
    from tschema.api.diff import diff

    if planned.from_version in (None, str(ZERO)):
        return ""
    # In a SQLite file, a stage that is no version replaces an old store. The recorded version does not describe that.
    if get_backend(member.target.backend).embedded and any(not stage.migrations for stage in planned.plan.stages):
        return ""
    source = {name: options[name] for name in _SOURCE if name in options}
    try:
        found = diff(url=member.target, **member.options(source, compares=True))
        # Another target's schema looks like an extra one of this target's, until it has a version table.
        own = [
            each
            for each in found.differences
            if (each.change, each.kind) != ("extra", "schema") or each.name not in neighbours_schemas(member, members)
        ]
        drift, doubt = _described(unexplained(own, planned)), "; ".join(found.errors)
    except TschemaError as error:
        # A server that has just gone away must stop the rollout, even under --allow-drift.
        if error.retryable:
            raise
        drift, doubt = "", str(error)
    if not (drift or doubt):
        return ""
    # No version describes one that is part-way, or beyond the files. Its run checks what it is about to change.
    now = status(member.target, **member.options(source))
    is_moving = now.state in ("interrupted", "running") or now.copy or now.version != planned.from_version
    if is_moving or now.state == "untracked" or (now.state == "ahead" and not drift):
        return ""
    return f"it has drifted from version {now.version}:{drift}" if drift else f"it cannot be checked for drift: {doubt}"


def _described(differences: "Sequence[Drift]") -> str:
    from tschema.drift.formats.wording import fold_partitions, sentence

    lines = [sentence(each) for each in fold_partitions(differences)]
    if len(lines) > _MOST_LISTED:
        lines[_MOST_LISTED:] = [f"and {len(lines) - _MOST_LISTED:,} more: `tschema diff` lists all"]
    return "".join(f"\n  {line}" for line in lines)

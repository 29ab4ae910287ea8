"""Holds a plan to the one that a reviewer approved.

What is left of a plan after a kill has another digest, so a run stores what its digest stood for before it starts.
"""

from dataclasses import dataclass

from tschema.layouts import checksums
from tschema.migration.request import Request
from tschema.model.records import APPROVED_PLAN, Ledger, read_entry, run_of
from tschema.model.version import Version
from tschema.plan.digest import digest_of, mismatch
from tschema.plan.edits import fingerprint
from tschema.plan.forecast import by_table
from tschema.plan.steps import Plan
from tschema.sources.database import OpenDatabase


@dataclass(frozen=True)
class Approval:
    """What is stored of a plan, by which a later run can tell that its own is the rest of it."""

    digest: str
    start: str
    #: In order: each version, its MinCompatibleVersion, and a checksum of its statements as the files have them.
    versions: list[list[str]]
    #: The checksums of the stages that are not versions.
    others: list[str]
    #: --merge and --online.
    options: list[bool | None]
    #: The large tables whose writes go on throughout.
    online: list[str]
    #: The fingerprints of the statements that do not run.
    skipped: list[str]

    @classmethod
    def of(cls, start: Version, plan: Plan, request: Request) -> "Approval":
        migrations = (migration for stage in plan.stages for migration in stage.migrations)
        skipped = {fingerprint(step.statement) for stage in plan.stages for step in stage.steps if step.skip}
        return cls(
            digest_of(start, plan.stages),
            str(start),
            [[str(m.version), m.min_compatible, checksums.of_prefixes(m.statements)[-1]] for m in migrations],
            [checksums.of_prefixes(stage.statements)[-1] for stage in plan.stages if not stage.migrations],
            [request.merge, request.online],
            [table for table, found in by_table(plan).items() if found.online and not found.blocks_since],
            sorted(skipped and skipped - _sent(plan)),
        )

    def departure(self, now: "Approval", plan: Plan, ledger: Ledger) -> str | None:
        """Says why `plan`, which `now` describes, is not the rest of this one."""
        run, names = run_of(ledger, now.start), [self.start, *(version for version, *_ in self.versions)]
        if now.start not in names or (now.start != self.start and not (run and run.plan == self.digest)):
            return f"another run has moved the version to {now.start} since that plan was begun"
        left = self.versions[names.index(now.start) :]
        if [version for version, *_ in left] != [version for version, *_ in now.versions]:
            return f"it has other versions to apply than that plan, which ends at {names[-1]}"
        if changed := [old[0] for old, new in zip(left, now.versions, strict=True) if old != new]:
            return f"the files of version {', '.join(changed)} have changed since that plan was begun"
        if not set(now.others) <= set(self.others):
            return "the file's other stores need more than that plan gave them"
        if plan.stages and now.options != self.options:
            return "that plan was begun with another choice of --merge or --online"
        if self.skipped and not _sent(plan).isdisjoint(self.skipped):
            return "it runs a statement that that plan skipped"
        blocked = ((table, found.blocks_since) for table, found in by_table(plan).items() if table in self.online)
        return next((f"{table} can no longer be changed online, since {why}" for table, why in blocked if why), None)


def stored_approval(ledger: Ledger) -> Approval | None:
    return read_entry(ledger, APPROVED_PLAN, Approval)


def begun_plan(ledger: Ledger, start: Version, plan: Plan, request: Request) -> str | None:
    """Returns the digest of the approved plan that this one is the rest of, if there is one."""
    stored = stored_approval(ledger)
    return stored.digest if stored and not stored.departure(Approval.of(start, plan, request), plan, ledger) else None


def require_approved(database: OpenDatabase, start: Version, plan: Plan, request: Request) -> Approval:
    """Returns the expected plan that this one is, or is the rest of."""
    now, stored = Approval.of(start, plan, request), stored_approval(database.ledger)
    reason = None
    if stored and stored.digest in request.expected and not (reason := stored.departure(now, plan, database.ledger)):
        return stored
    if now.digest in request.expected:
        return now
    raise mismatch(database.target, now.digest, reason or _likely_cause(now, plan))


def _likely_cause(now: Approval, plan: Plan) -> str:
    if not plan.stages:
        return f"it is at version {now.start} with nothing to do, and no run with that digest has brought it there"
    causes = "the version, a file or an option differs"
    if plan.sizes:
        causes += ", or a table's rows call for another way to change it"
    return f"it starts from version {now.start}, and {causes}"


def _sent(plan: Plan) -> set[str]:
    return {fingerprint(step.statement) for stage in plan.stages for step in stage.steps if not step.skip}

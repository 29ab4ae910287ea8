"""Carries out plans under the lock: the checks of rights, the bookkeeping tables, and each stage's record."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import asdict
from typing import TYPE_CHECKING

from tschema._version import __version__
from tschema.backends.base.client.lock import Lock
from tschema.backends.base.client.records import STATE_TABLE
from tschema.backends.base.client.session import Session
from tschema.errors import TschemaError
from tschema.layouts import checksums
from tschema.migration.blocking import Blocking
from tschema.migration.preflight import check_stage, missing_rights
from tschema.migration.runner import Runner, StageFailed
from tschema.migration.ticker import Ticker
from tschema.model.events import Event, emit, inform
from tschema.model.records import APPROVED_PLAN, RUN, VERSION_TABLES, Progress, Run
from tschema.model.version import Migration, Version
from tschema.plan.steps import Stage
from tschema.plan.stored import MERGED_PLAN, to_stored
from tschema.sources.database import OpenDatabase

if TYPE_CHECKING:
    from tschema.migration.approval import Approval

INITIAL = "initial version"
_UNMERGED = "--no-merge runs the statements as the files have them."


class Execution:
    def __init__(self, database: OpenDatabase, session: Session, lock: Lock) -> None:
        self._backend = database.backend
        self._session = session
        self._lock = lock
        self._records = database.records
        self._ledger = database.ledger
        #: The recorded version as it is stored, which this run keeps up to date.
        self.version = str(database.ledger.version or "")
        self._digest: str | None = None

    def check(self, stages: Sequence[Stage], skip_checks: bool) -> None:
        """Everything that can be known to fail, before the first write."""
        for stage in stages:
            check_stage(self._session, stage)
        if not skip_checks and (missing := list(missing_rights(self._session, stages))):
            raise TschemaError("\nAlso, ".join(missing))

    def approve(self, approval: "Approval | None") -> None:
        """Stores the plan that the versions to come belong to. With none, it forgets that of an earlier run."""
        if approval:
            self._digest = approval.digest
            with self._session.together():
                self._records.save_state(APPROVED_PLAN, vars(approval))
        elif APPROVED_PLAN in self._ledger.state:
            with self._session.together():
                self._records.clear_state(APPROVED_PLAN)

    def create_tables(self, with_state: bool = True) -> None:
        self._session.create_bookkeeping([*VERSION_TABLES, *([STATE_TABLE] if with_state else [])])

    def stamp(self, version: Version, description: str = INITIAL) -> None:
        """Records a version without running anything, as Temporal's `setup-schema` does."""
        with self._session.together():
            self.write_stamp(version, description)
        self.version = str(version)

    def write_stamp(self, version: Version, description: str = INITIAL) -> None:
        self._records.record("0", str(version), str(version), description, "")

    def apply(self, stages: Sequence[Stage], with_checksums: bool) -> None:
        emit(Event("idle", total=sum(len(stage.steps) for stage in stages)))
        blocks = Blocking(self._backend, self._ledger, stages)
        with Ticker(self._session) as ticker:
            for stage in stages:
                start = time.monotonic()
                base = self.version if stage.migrations else None
                record = self._recorder(stage, with_checksums)
                runner = Runner(self._session, self._lock, ticker, stage, record, base, blocks)
                with self._stored(stage) if stage.merged else nullcontext():
                    runner.run()
                if stage.migrations:
                    self.version = stage.name
                    inform(f"recorded version {stage.name} after {time.monotonic() - start:.1f} s{_about(stage)}")

    @contextmanager
    def _stored(self, stage: Stage) -> Iterator[None]:
        """If it fails before it has changed anything, the plan is withdrawn, and any tool may carry on."""
        with self._session.together():
            self._records.save_state(MERGED_PLAN, to_stored(stage, self.version))
            if not stage.begun:
                nothing = checksums.of_prefixes([])[0]
                self._records.save_progress(Progress(stage.name, self.version, 0, len(stage.steps), nothing))
        try:
            yield
        except StageFailed as failure:
            if failure.untouched and not stage.begun:
                with suppress(TschemaError), self._session.together():
                    self._records.clear_state(MERGED_PLAN)
                    self._records.clear_progress()
                raise StageFailed(f"{failure}\n{_UNMERGED}", failure.step, failure.clash, untouched=True) from None
            raise

    def run(self, stage: Stage, record: Callable[[], None], keep_progress: bool) -> None:
        """A stage that is not a version."""
        base, blocks = self.version if keep_progress else None, Blocking(self._backend, self._ledger, [stage])
        with Ticker(self._session) as ticker:
            Runner(self._session, self._lock, ticker, stage, record, base, blocks).run()

    def _recorder(self, stage: Stage, with_checksums: bool) -> Callable[[], None]:
        # A plan that was read back from the database has no files. Any other version without some is empty.
        known = [m for m in stage.migrations if m.files or not (stage.merged and stage.begun)]
        sums = {m.version: checksums.of_files(m.files) for m in known if with_checksums}
        start, blocked = time.monotonic(), self._session.blocked.seconds

        def record() -> None:
            if stage.migrations:
                self._record(stage.migrations, time.monotonic() - start, self._session.blocked.seconds - blocked)
                if stage.merged or MERGED_PLAN in self._ledger.state:
                    self._records.clear_state(MERGED_PLAN)
                for version, checksum in sums.items():
                    self._records.save_checksum(version, checksum)

        return record

    def _record(self, migrations: Sequence[Migration], seconds: float, blocked: float) -> None:
        old = self._records.current_version()
        if old.removeprefix("v") != self.version:
            raise TschemaError(f"another tool, which takes no lock, has moved the version from {self.version} to {old}")
        for migration in migrations:
            new = str(migration.version)
            at = self._records.record(old, new, migration.min_compatible, migration.description, migration.manifest_md5)
            took, held = (round(seconds, 3), round(blocked, 3)) if migration is migrations[-1] else (None, None)
            run = Run(at.isoformat(), took, held, self._session.user, __version__, self._digest)
            self._records.save_state(RUN + new, asdict(run))
            old = new
        self._records.clear_progress()


def _about(stage: Stage) -> str:
    if len(stage.migrations) > 1:
        return f", merged from {stage.migrations[0].version} on"
    return f": {description}" if (description := stage.migrations[0].description) else ""

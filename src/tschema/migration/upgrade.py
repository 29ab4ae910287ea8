"""`migrate` and `update-schema`: decide what a database needs, then do it under the lock."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from tschema.backends import get_backend
from tschema.backends.base.client.target import Target
from tschema.errors import ServerError, TschemaError
from tschema.layouts import checksums
from tschema.migration import checks, unfinished
from tschema.migration.request import Request
from tschema.migration.results import MigrateResult
from tschema.migration.selection import (
    SelectedSchema,
    goal_of,
    inferred_schema,
    named_schema,
    require_version,
    survey_stores,
)
from tschema.model.events import inform, listening, warn
from tschema.model.records import APPROVED_PLAN, Ledger
from tschema.model.statement import Statement
from tschema.model.version import ZERO, Version
from tschema.plan.digest import digest_of
from tschema.plan.steps import Plan, Stage
from tschema.plan.stored import stored_copy, stored_stage
from tschema.sources.database import OpenDatabase

if TYPE_CHECKING:
    from tschema.backends.base.client.lock import Lock
    from tschema.backends.base.client.session import Session
    from tschema.migration.approval import Approval
    from tschema.temporal.startdev import Survey


@dataclass(frozen=True)
class _Need:
    selected: SelectedSchema
    #: The version that the database is at, and whether that has yet to be recorded.
    start: Version
    unrecorded: bool
    stages: tuple[Stage, ...]
    #: For a file that holds all the stores: what the others need.
    survey: "Survey | None" = None
    #: An upgrade was begun that these stages do not carry on.
    strays: bool = False
    #: The version of one that has been given up.
    abandoned: str | None = None
    #: An online step was left unfinished.
    leftovers: bool = False
    #: The expected plan that these stages are, or are the rest of.
    approval: "Approval | None" = None

    @property
    def nothing(self) -> bool:
        return not (
            self.stages or self.unrecorded or self.strays or self.leftovers or (self.survey and self.survey.stages)
        )


def migrate(target: Target, request: Request) -> MigrateResult:
    upgrade = _Upgrade(target, request, sets_up=True)
    return upgrade.abandon() if request.abandon else upgrade.run()


def update_schema(target: Target, request: Request) -> MigrateResult:
    if request.schema_dir is None and not (request.schema_name or request.store or request.release):
        raise TschemaError("name the schema with --schema-dir DIR or --schema-name NAME; `migrate` picks one itself")
    return _Upgrade(target, request, sets_up=False).run()


class _Upgrade:
    def __init__(self, target: Target, request: Request, sets_up: bool) -> None:
        self._target = target
        self._request = request
        self._sets_up = sets_up
        self._backend = get_backend(target.backend)
        self._named = named_schema(self._backend, request)

    def run(self) -> MigrateResult:
        request = self._request
        with OpenDatabase(self._target, writable=not request.dry_run) as database:
            # Without the lock first: a run with nothing to do writes nothing, and bad input fails before any write.
            need = self._assess(database)
            self._introduce(database, need)
            if need.nothing:
                return self._nothing_done(database, need)
            if request.dry_run:
                return self._dry_run(database, need)
            if request.expected:
                self._refuse_early(database, need)
            if database.missing:
                self._backend.check_for_new_database([each for stage in need.stages for each in stage.statements])
            database.create(request.replication)
            with database.locked(request.limits) as (session, lock):
                result = self._apply(database, session, lock)
                return replace(result, user=session.user, blocked_seconds=round(session.blocked.seconds, 3))

    def _dry_run(self, database: OpenDatabase, need: _Need) -> MigrateResult:
        from tschema.migration.obstacles import find_obstacles

        # Its timeouts keep a locked table from holding the dry run up for ever.
        limits = replace(self._request.limits, lock_retries=0)
        session = None if database.missing else self._backend.session(database.records, limits)
        need, plan = self._reading(database, session, partial(self._foresee, database, need))
        self._approval(database, need, plan)
        obstacles = tuple(find_obstacles(database, session, plan, self._request))
        return replace(self._result(database, need, plan), obstacles=obstacles, user=session.user if session else None)

    def _nothing_done(self, database: OpenDatabase, need: _Need) -> MigrateResult:
        if self._request.expected:
            # The version is read after the state, so a run that was ending may have been seen only in part.
            database.refresh()
            self._approval(database, need, Plan())
        return self._result(database, need, Plan())

    def _refuse_early(self, database: OpenDatabase, need: _Need) -> None:
        """Refuses an unexpected plan before the lock, where creating the database or taking the lock is a write.

        A run that has begun the expected plan may have changed the schema, so then the check waits for the lock.
        """
        if database.missing:
            self._approval(database, need, self._plan(database, need))
        elif self._backend.stores_lock and not self._has_begun_expected(database):
            try:
                self._check_unsettled(database, None)
            except TschemaError:
                database.refresh()
                if not self._has_begun_expected(database):
                    raise

    def _has_begun_expected(self, database: OpenDatabase) -> bool:
        from tschema.migration.approval import stored_approval

        stored = stored_approval(database.ledger)
        return stored is not None and stored.digest in self._request.expected

    def _check_unsettled(self, database: OpenDatabase, session: "Session | None") -> None:
        """Checks the plan that there will be once what an earlier run has left is cleared away, without doing that."""
        with listening(lambda event: None):
            need, plan = self._reading(database, session, lambda: self._foresee(database, self._assess(database)))
        self._approval(database, need, plan)
        database.refresh()

    def _foresee(self, database: OpenDatabase, need: _Need) -> tuple[_Need, Plan]:
        _settle_leftovers(database, None)
        need = self._settled(database, need, None)
        return need, self._plan(database, need)

    def _approval(self, database: OpenDatabase, need: _Need, plan: Plan) -> "Approval | None":
        """Raises unless the plan is an expected one, or none is expected."""
        if not self._request.expected:
            return None
        from tschema.migration.approval import require_approved

        return require_approved(database, need.start, plan, self._request)

    def abandon(self) -> MigrateResult:
        """The lock comes first, since an upgrade that is still running looks unfinished too."""
        request = self._request
        with OpenDatabase(self._target, writable=not request.dry_run) as database:
            database.require()
            waits = (database.ledger.progress or database.ledger.has_leftovers) and not request.dry_run
            with database.locked(request.limits) if waits else nullcontext((None, None)) as (session, _):
                had_copy = waits and stored_copy(database.ledger)
                _settle_leftovers(database, session)
                _remove_copy(database, session)
                try:
                    abandoned = self._give_up(database, session)
                except TschemaError as error:
                    if not had_copy:
                        raise
                    raise TschemaError(f"the copy's helpers are gone, but its version stays begun: {error}") from None
            version = str(database.ledger.version) if database.ledger.version else None
            return MigrateResult(str(database.target), None, version, version, request.dry_run, abandoned=abandoned)

    def _give_up(self, database: OpenDatabase, session: "Session | None") -> str | None:
        """Returns the version that was begun, if any."""
        request, progress = self._request, database.ledger.progress
        if progress is None:
            return None
        if progress.done + progress.in_doubt and not unfinished.require_unchanged(
            database, self._named or inferred_schema(database, request), request, "it cannot be abandoned"
        ):
            raise TschemaError(f"name the files that hold version {progress.version}, as it was begun, with -d")
        unfinished.give_up(database, session)
        return progress.version

    def _settled(self, database: OpenDatabase, need: _Need, session: "Session | None") -> _Need:
        """An unfinished upgrade that has changed nothing binds no later run."""
        progress, selected = database.ledger.progress, need.selected
        if progress and need.strays:
            if not unfinished.require_unchanged(
                database, selected, self._request, "this run stops short of an upgrade"
            ):
                warn(f"version {progress.version} was interrupted, and this command does not reach it")
                return replace(need, strays=False)
        elif need.leftovers or not (
            progress and need.stages[0].merged and unfinished.has_changed_nothing(database, selected, self._request)
        ):
            return need
        inform(f"the upgrade to {progress.version} was begun but has changed nothing, so its record is dropped")
        unfinished.give_up(database, session)
        return replace(self._assess(database), abandoned=progress.version if need.strays else None)

    def _assess(self, database: OpenDatabase) -> _Need:
        request, ledger = self._request, database.ledger
        checks.check_name(database)
        if ledger.version is None and not self._sets_up:
            raise database.untracked() if ledger.tables else _not_set_up(database)
        if ledger.version is None and ledger.tables and (self._named or not self._backend.embedded):
            raise database.untracked()
        selected = self._named or inferred_schema(database, request)
        if not request.skip_checks:
            selected.check_dialect(database)
            selected.check_record(database)
            checks.check_none_stepped_over(database, selected)
        start, survey = ledger.version or ZERO, None
        if self._backend.embedded and self._sets_up and not self._named:
            survey = survey_stores(database)
            start = survey.version
        pending = self._pending(selected, ledger, start)
        if survey and start == ZERO and not pending:
            survey = None
        stages = self._stages(database, selected, pending)
        strays = not _carries_on(database, stages)
        return _Need(selected, start, ledger.version is None, stages, survey, strays, leftovers=ledger.has_leftovers)

    def _stages(self, database: OpenDatabase, selected: SelectedSchema, pending: list[Version]) -> tuple[Stage, ...]:
        """A merged plan that was begun stands for its versions, if this run is to reach the last of them."""
        stages = [Stage.of(selected.directory.load(version, self._backend.name)) for version in pending]
        if (stored := stored_stage(database.ledger)) and (last := stored.stage.migrations[-1].version) in pending:
            count = pending.index(last) + 1
            stages[:count] = [replace(stored.stage, migrations=tuple(stage.migrations[0] for stage in stages[:count]))]
            pending = pending[count:]
        if pending and database.ledger.tables and self._needs_consent():
            # Until the lock is held, another run may drop a table at any moment. The check is made again then.
            with nullcontext() if database.is_locked or self._request.dry_run else suppress(ServerError):
                selected.check_not_in_use(database, pending)
        return tuple(stages)

    def _needs_consent(self) -> bool:
        asked = self._request.version is not None or self._request.release
        return self._sets_up and not asked and not self._backend.embedded

    def _pending(self, selected: SelectedSchema, ledger: Ledger, start: Version) -> list[Version]:
        goal = goal_of(selected, self._request, self._backend) or selected.directory.latest
        if goal < start and self._request.version is not None and not self._sets_up:
            raise TschemaError(f"{self._target} is at version {start}, and no version can be undone to reach {goal}")
        if goal > start:
            require_version(selected.directory, goal)
        return selected.directory.pending(replace(ledger, version=start), goal)

    def _introduce(self, database: OpenDatabase, need: _Need) -> None:
        selected = need.selected
        inform(f"using {selected}")
        for message in selected.directory.warnings:
            warn(message)
        checks.warn_of_edits(database, selected)
        selected.warn_of_release(database, self._request.release)
        goal = goal_of(selected, self._request, self._backend) or selected.directory.latest
        if need.start > goal:
            warn(f"{self._target} is at version {need.start}, beyond {goal}, as after a rollback. It is left there")

    def _plan(self, database: OpenDatabase, need: _Need, insist: bool = False) -> Plan:
        from tschema.migration.planning import make_plan

        plan = make_plan(database, need.start, need.stages, need.selected.directory, self._request, insist)
        return replace(plan, stages=(*plan.stages, *(need.survey.stages if need.survey else ())))

    def _apply(self, database: OpenDatabase, session: "Session", lock: "Lock") -> MigrateResult:
        from tschema.migration.runner import StageFailed

        if self._request.expected and (database.ledger.progress or database.ledger.has_leftovers):
            self._check_unsettled(database, session)
        _settle_leftovers(database, session)
        need, plan = self._look(database, session)
        result = self._result(database, need, plan)
        explained: set[Statement] = set()
        while not need.nothing:
            try:
                self._execute(database, session, lock, need, plan)
                break
            except StageFailed as failure:
                # The plan did not foresee this object. A look at the schema as it is now may explain it.
                if not failure.clash or failure.step is None or failure.step in explained:
                    raise
                explained.add(failure.step)
                database.refresh()
                need, plan = self._look(database, session, insist=True)
                steps = (step for stage in plan.stages for step in stage.steps)
                if not any(step.statement == failure.step and step.leftover is not None for step in steps):
                    raise
        return result

    def _look(self, database: OpenDatabase, session: "Session", insist: bool = False) -> tuple[_Need, Plan]:
        def look() -> tuple[_Need, Plan]:
            need = self._settled(database, self._assess(database), session)
            return need, self._plan(database, need, insist)

        need, plan = self._reading(database, session, look)
        return replace(need, approval=self._approval(database, need, plan)), plan

    def _reading(
        self, database: OpenDatabase, session: "Session | None", look: Callable[[], tuple[_Need, Plan]]
    ) -> tuple[_Need, Plan]:
        """Even reading the schema waits for a table that someone has locked exclusively."""
        from tschema.migration.retrying import retrying

        if session is None:
            return look()
        tables = " ".join(database.ledger.tables)
        try:
            return retrying(session, look, "reading the schema", lambda: tables)
        except ServerError as error:
            lines = (f"the schema could not be read: {error}", session.advice(error, tables), "Nothing was changed.")
            raise TschemaError("\n".join(filter(None, lines))) from None

    def _execute(self, database: OpenDatabase, session: "Session", lock: "Lock", need: _Need, plan: Plan) -> None:
        from tschema.migration.execution import INITIAL, Execution

        execution = Execution(database, session, lock)
        execution.check(plan.stages, self._request.skip_checks)
        _remove_copy(database, session, plan)
        for line in plan.summary:
            inform(line)
        if need.survey and need.survey.old and plan.stages:
            inform(f"backed the file up to {session.back_up()}")
        execution.create_tables()
        execution.approve(need.approval)
        if need.unrecorded:
            execution.stamp(need.start, INITIAL if need.start == ZERO else "adopted by tschema")
        execution.apply(plan.stages, with_checksums=not need.selected.bundled)

    def _result(self, database: OpenDatabase, need: _Need, plan: Plan) -> MigrateResult:
        store = need.selected.store.name if need.selected.store else None
        start = None if need.unrecorded and need.start == ZERO else str(need.start)
        end = need.stages[-1].name if need.stages else str(need.start)
        result = MigrateResult(str(database.target), store, start, end, self._request.dry_run, plan, need.abandoned)
        if APPROVED_PLAN in database.ledger.state and (plan.stages or self._request.expected):
            from tschema.migration.approval import begun_plan

            result = replace(result, part_of=begun_plan(database.ledger, need.start, plan, self._request))
        return replace(result, digest=digest_of(need.start, plan.stages))


def _settle_leftovers(database: OpenDatabase, session: "Session | None") -> None:
    if database.ledger.has_leftovers:
        from tschema.migration.online.leftovers import settle

        settle(database, session)


def _remove_copy(database: OpenDatabase, session: "Session | None", plan: Plan | None = None) -> None:
    if session and database.ledger.has_leftovers:
        from tschema.migration.online.leftovers import remove_copy

        remove_copy(database, session, plan)


def _carries_on(database: OpenDatabase, stages: Sequence[Stage]) -> bool:
    """Whether the record of progress, if there is one, is about the first of these stages."""
    progress = database.ledger.progress
    if progress is None or not stages:
        return progress is None
    if stored_stage(database.ledger):
        return stages[0].merged
    # A version may have been given another number since.
    same_start = progress.done > 0 and checksums.of_prefixes(stages[0].statements[: progress.done])[-1]
    return stages[0].name == progress.version or same_start == progress.checksum


def _not_set_up(database: OpenDatabase) -> TschemaError:
    first = "create it, then run" if database.missing else "first run"
    return TschemaError(
        f"{database.missing or f'{database.target} has no recorded version'}: {first} `setup-schema -v 0.0`. "
        "`tschema migrate` does all of that"
    )

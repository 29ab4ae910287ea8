"""`migrate` and `update-schema`: decide what a database needs, then do it under the lock."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tschema.backends import get_backend
from tschema.backends.base.client.target import Target
from tschema.errors import ServerError, TschemaError
from tschema.migration import checks, unfinished
from tschema.migration.choice import Choice, goal_of, inferred_choice, named_choice, require_version
from tschema.migration.request import Request
from tschema.migration.results import MigrateResult
from tschema.migration.site import Site
from tschema.model.events import inform, warn
from tschema.model.statement import Statement
from tschema.model.version import ZERO, Version
from tschema.plan import checksums
from tschema.plan.steps import Plan, Stage
from tschema.plan.stored import stored_stage

if TYPE_CHECKING:
    from tschema.backends.base.client.lock import Lock
    from tschema.backends.base.client.session import Session
    from tschema.migration.embedded import Survey


@dataclass(frozen=True)
class _Need:
    choice: Choice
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

    @property
    def nothing(self) -> bool:
        return not (self.stages or self.unrecorded or self.strays or (self.survey and self.survey.stages))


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
        self._named = named_choice(self._backend, request)

    def run(self) -> MigrateResult:
        request = self._request
        with Site(self._target, writable=not request.dry_run) as site:
            # Without the lock first: a run with nothing to do writes nothing, and bad input fails before any write.
            need = self._assess(site)
            self._introduce(site, need)
            if need.nothing:
                return self._result(site, need, Plan())
            if request.dry_run:
                need = self._settled(site, need, None)
                plan = self._plan(site, need)
                _warn_of_refusal(site, plan, request)
                return self._result(site, need, plan)
            site.create(request.replication)
            with site.locked(request.limits) as (session, lock):
                return self._apply(site, session, lock)

    def abandon(self) -> MigrateResult:
        """The lock comes first, since an upgrade that is still running looks unfinished too."""
        request, abandoned = self._request, None
        with Site(self._target, writable=not request.dry_run) as site:
            site.require()
            waits = site.ledger.progress and not request.dry_run
            with site.locked(request.limits) if waits else nullcontext((None, None)) as (session, _):
                if progress := site.ledger.progress:
                    choice, abandoned = self._named or inferred_choice(site, request), progress.version
                    if not unfinished.require_unchanged(site, choice, request, "it cannot be abandoned"):
                        raise TschemaError(f"name the files that hold version {abandoned}, as it was begun, with -d")
                    unfinished.give_up(site, session)
            version = str(site.ledger.version) if site.ledger.version else None
            return MigrateResult(str(site.target), None, version, version, request.dry_run, abandoned=abandoned)

    def _settled(self, site: Site, need: _Need, session: "Session | None") -> _Need:
        """An unfinished upgrade that has changed nothing binds no later run."""
        progress, choice = site.ledger.progress, need.choice
        if progress and need.strays:
            if not unfinished.require_unchanged(site, choice, self._request, "this run stops short of an upgrade"):
                warn(f"version {progress.version} was interrupted, and this command does not reach it")
                return replace(need, strays=False)
        elif not (progress and need.stages[0].merged and unfinished.has_changed_nothing(site, choice, self._request)):
            return need
        inform(f"the upgrade to {progress.version} was begun but has changed nothing, so its record is dropped")
        unfinished.give_up(site, session)
        return replace(self._assess(site), abandoned=progress.version if need.strays else None)

    def _assess(self, site: Site) -> _Need:
        request, ledger = self._request, site.ledger
        checks.check_name(site)
        if ledger.version is None and not self._sets_up:
            raise checks.untracked(site) if ledger.tables else _not_set_up(site)
        if ledger.version is None and ledger.tables and (self._named or not self._backend.embedded):
            raise checks.untracked(site)
        choice = self._named or inferred_choice(site, request)
        if not request.skip_checks:
            self._check_match(site, choice)
        start, survey = ledger.version or ZERO, None
        if self._backend.embedded and self._sets_up and not self._named:
            from tschema.migration.embedded import survey_file

            survey = survey_file(site, choice)
            start = survey.version
        pending = self._pending(choice, start)
        if survey and start == ZERO and not pending:
            survey = None
        stages = self._stages(site, choice, pending)
        return _Need(choice, start, ledger.version is None, stages, survey, strays=not _carries_on(site, stages))

    def _stages(self, site: Site, choice: Choice, pending: list[Version]) -> tuple[Stage, ...]:
        """A merged plan that was begun stands for its versions, if this run is to reach the last of them."""
        stages = [Stage.of(choice.directory.load(version, self._backend.name)) for version in pending]
        if (stored := stored_stage(site.ledger)) and (last := stored.stage.migrations[-1].version) in pending:
            count = pending.index(last) + 1
            stages[:count] = [replace(stored.stage, migrations=tuple(stage.migrations[0] for stage in stages[:count]))]
            pending = pending[count:]
        if choice.store and choice.bundled and pending and site.ledger.tables and self._needs_consent():
            # Until the lock is held, another run may drop a table at any moment. The check is made again then.
            with nullcontext() if site.is_locked or self._request.dry_run else suppress(ServerError):
                checks.check_not_in_use(site, choice.store, pending)
        return tuple(stages)

    def _check_match(self, site: Site, choice: Choice) -> None:
        directory = choice.directory
        if not choice.bundled:
            # A version that is long applied need not be readable, so only an install looks at the text.
            installs = (site.ledger.version or ZERO) < directory.versions[0]
            files = directory.files(directory.manifest(directory.versions[0])) if installs else []
            checks.check_dialect(directory.root, files, choice.store, self._backend)
        checks.check_store(site, choice.store, str(choice), directory.latest)
        checks.check_owner(site, choice)
        checks.check_none_stepped_over(site, choice)

    def _needs_consent(self) -> bool:
        asked = self._request.version is not None or self._request.release
        return self._sets_up and not asked and not self._backend.embedded

    def _pending(self, choice: Choice, start: Version) -> list[Version]:
        goal = goal_of(choice, self._request, self._backend) or choice.directory.latest
        if goal < start and self._request.version is not None and not self._sets_up:
            raise TschemaError(f"{self._target} is at version {start}, and no version can be undone to reach {goal}")
        if goal > start:
            require_version(choice.directory, goal)
        return [version for version in choice.directory.versions if start < version <= goal]

    def _introduce(self, site: Site, need: _Need) -> None:
        choice = need.choice
        inform(f"using {choice}")
        for message in choice.directory.warnings:
            warn(message)
        checks.warn_of_edits(site, choice)
        checks.warn_of_release(site, choice, self._request)
        goal = goal_of(choice, self._request, self._backend) or choice.directory.latest
        if need.start > goal:
            warn(f"{self._target} is at version {need.start}, beyond {goal}, as after a rollback. It is left there")

    def _plan(self, site: Site, need: _Need, insist: bool = False) -> Plan:
        from tschema.migration.planning import make_plan

        plan = make_plan(site, need.start, need.stages, need.choice.directory, self._request, insist)
        return replace(plan, stages=(*plan.stages, *(need.survey.stages if need.survey else ())))

    def _apply(self, site: Site, session: "Session", lock: "Lock") -> MigrateResult:
        from tschema.migration.runner import StageFailed

        need, plan = self._look(site, session)
        result = self._result(site, need, plan)
        explained: set[Statement] = set()
        while not need.nothing:
            try:
                self._execute(site, session, lock, need, plan)
                break
            except StageFailed as failure:
                # The plan did not foresee this object. A look at the schema as it is now may explain it.
                if not failure.clash or failure.step is None or failure.step in explained:
                    raise
                explained.add(failure.step)
                site.refresh()
                need, plan = self._look(site, session, insist=True)
                steps = (step for stage in plan.stages for step in stage.steps)
                if not any(step.statement == failure.step and (step.skip or step.instead) for step in steps):
                    raise
        return result

    def _look(self, site: Site, session: "Session", insist: bool = False) -> tuple[_Need, Plan]:
        """Even reading the schema waits for a table that someone has locked exclusively."""
        from tschema.migration.retrying import retrying

        def look() -> tuple[_Need, Plan]:
            need = self._settled(site, self._assess(site), session)
            return need, self._plan(site, need, insist)

        tables = " ".join(site.ledger.tables)
        try:
            return retrying(session, look, "reading the schema", lambda: tables)
        except ServerError as error:
            lines = (f"the schema could not be read: {error}", session.advice(error, tables), "Nothing was changed.")
            raise TschemaError("\n".join(filter(None, lines))) from None

    def _execute(self, site: Site, session: "Session", lock: "Lock", need: _Need, plan: Plan) -> None:
        from tschema.migration.execution import INITIAL, Execution

        execution = Execution(site, session, lock)
        execution.check(plan.stages, self._request.skip_checks)
        for line in plan.summary:
            inform(line)
        if need.survey and need.survey.old and plan.stages:
            inform(f"backed the file up to {session.back_up()}")
        execution.create_tables()
        if need.unrecorded:
            execution.stamp(need.start, INITIAL if need.start == ZERO else "adopted by tschema")
        execution.apply(plan.stages, with_checksums=not need.choice.bundled)

    def _result(self, site: Site, need: _Need, plan: Plan) -> MigrateResult:
        store = need.choice.store.name if need.choice.store else None
        start = None if need.unrecorded and need.start == ZERO else str(need.start)
        end = need.stages[-1].name if need.stages else str(need.start)
        return MigrateResult(str(site.target), store, start, end, self._request.dry_run, plan, need.abandoned)


def _carries_on(site: Site, stages: Sequence[Stage]) -> bool:
    """Whether the record of progress, if there is one, is about the first of these stages."""
    progress = site.ledger.progress
    if progress is None or not stages:
        return progress is None
    if stored_stage(site.ledger):
        return stages[0].merged
    # A version may have been given another number since.
    same_start = progress.done > 0 and checksums.of_prefixes(stages[0].statements[: progress.done])[-1]
    return stages[0].name == progress.version or same_start == progress.checksum


def _warn_of_refusal(site: Site, plan: Plan, request: Request) -> None:
    from tschema.migration.execution import check_rights

    if plan.stages and not (site.missing or request.skip_checks):
        try:
            check_rights(site.backend.session(site.records, request.limits), site.ledger, plan.stages)
        except TschemaError as error:
            warn(f"the run would be refused: {error}")


def _not_set_up(site: Site) -> TschemaError:
    first = "create it, then run" if site.missing else "first run"
    return TschemaError(
        f"{site.missing or f'{site.target} has no recorded version'}: {first} `setup-schema -v 0.0`. "
        "`tschema migrate` does all of that"
    )

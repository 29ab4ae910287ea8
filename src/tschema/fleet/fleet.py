"""`Fleet`: `status`, `diff`, `migrate` and `validate_health` for many databases at once."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

from tschema.errors import TschemaError, UsageError
from tschema.files import FilePath
from tschema.fleet import targets
from tschema.fleet.crew import Crew, Watcher, Work, done, failed
from tschema.fleet.member import Member, require_distinct
from tschema.fleet.results import FleetInterrupted, FleetResult, TargetResult
from tschema.fleet.tenants import with_tenants
from tschema.model.events import Listener, listening, warn
from tschema.model.sharing import sharing
from tschema.model.wording import count, listed
from tschema.sources.database import require_name

#: How many databases are read, and how many are changed, at a time.
READERS = 8
WRITERS = 4

_AGAIN = "The same command again carries on"
_ONE_ANSWER = (
    "--in-doubt answers for one database, and the others may have stopped elsewhere: "
    "name that one with --url, or with --temporal-config and --store"
)


class Fleet:
    """Databases that are checked and upgraded together. Making one reads its files, and connects to nothing.

    Each method takes the keywords of the function for one database, and applies them to every target. A target's
    failure is in the result, not raised. Ctrl-C cancels the running statements and then raises `FleetInterrupted`.
    """

    def __init__(self, members: Iterable[Member], watcher: Watcher | None = None) -> None:
        self.members = tuple(members)
        self._watcher = watcher
        require_distinct(self.members)

    @classmethod
    def from_file(cls, path: FilePath) -> Self:
        """Reads a targets file: YAML, or one URL to a line."""
        return cls(targets.read_targets(path))

    @classmethod
    def from_urls(cls, urls: Iterable[str]) -> Self:
        """Makes a target of each URL."""
        return cls(targets.read_urls(urls))

    @classmethod
    def from_temporal_config(cls, path: FilePath) -> Self:
        """Reads the stores that a Temporal server's configuration names."""
        return cls(targets.read_cluster(path))

    def status(
        self,
        *,
        parallel: int = READERS,
        on_event: Listener | None = None,
        cancel: threading.Event | None = None,
        **options: Any,
    ) -> FleetResult:
        """Reports where each target stands. It only reads."""
        from tschema.api.status import status

        def work(member: Member) -> TargetResult:
            found = status(member.target, **member.options(options))
            return done(member, found, found.ok)

        with self._command(parallel, on_event, cancel) as crew:
            return _read(crew, "checking", self._chosen(status, options), work)

    def diff(
        self,
        expected: Any = None,
        *,
        strict: bool = False,
        parallel: int = READERS,
        on_event: Listener | None = None,
        cancel: threading.Event | None = None,
        **options: Any,
    ) -> FleetResult:
        """Holds each target against `expected`, or the version that it records. `strict` fails what is unchecked."""
        from tschema.api.diff import diff

        if options.get("schemas") and (patterned := next((each for each in self.members if each.schemas), None)):
            raise patterned.error("this target names its own schemas, so leave --schema out")

        def work(member: Member) -> TargetResult:
            found = diff(expected, url=member.target, **member.options(options, compares=True))
            if found.errors:
                return failed(member, TschemaError("\n".join(found.errors)), found)
            return done(member, found, passed=not (found.differences or (strict and found.unchecked)))

        with self._command(parallel, on_event, cancel) as crew:
            return _read(crew, "comparing", self._chosen(diff, options), work)

    def validate_health(
        self, *, parallel: int = READERS, on_event: Listener | None = None, cancel: threading.Event | None = None
    ) -> FleetResult:
        """Logs in to each target's server, whether or not the database exists yet."""
        from tschema.api.databases import validate_health

        with self._command(parallel, on_event, cancel) as crew:
            return _read(crew, "connecting", self.members, lambda member: done(member, validate_health(member.target)))

    def migrate(
        self,
        *,
        canary: int = 1,
        allow_drift: bool = False,
        parallel: int = WRITERS,
        on_event: Listener | None = None,
        cancel: threading.Event | None = None,
        **options: Any,
    ) -> FleetResult:
        """Plans every target, and changes nothing if one would be refused or has drifted.

        Then it upgrades `canary` of them one by one, and the rest `parallel` at a time. After a failure it starts no
        more. It is safe to repeat.
        """
        from tschema.api.apply import migrate
        from tschema.fleet.rollout import Rollout, held_back
        from tschema.plan.digest import parse_digests

        if canary < 0:
            raise UsageError("--canary cannot be less than 0")
        expected = options.get("expect_plan")
        approved = frozenset() if expected is None else parse_digests(expected)

        def abandon(member: Member) -> TargetResult:
            return done(member, migrate(member.target, **member.options(options), cancel=crew.cancel))

        with self._command(parallel, on_event, cancel) as crew:
            entries = with_tenants(crew, self._chosen(migrate, options))
            members = [each for each in entries if isinstance(each, Member)]
            if options.get("in_doubt") and len(members) > 1:
                raise UsageError(_ONE_ANSWER)
            if options.get("abandon"):
                crew.watcher.begin("abandoning", len(members))
                return _result(crew, entries, crew.write([[each] for each in members], abandon))
            rollout = Rollout(crew, members, options, allow_drift, approved)
            planned = _in_order(entries, crew.read("planning", members, rollout.plan))
            refused = count(sum(each.outcome == "failed" for each in planned), "target")
            is_refused = not all(each.ok for each in planned)
            if options.get("dry_run"):
                return _result(crew, planned, remark=f"the run would change nothing, because of {refused}" * is_refused)
            if is_refused or crew.stopped:
                remark = "nothing was changed" + ("" if crew.stopped else f", because of {refused}")
                return _result(crew, [held_back(each) for each in planned], remark=remark)
            results = rollout.run(planned, canary)
            left = count(sum(each.outcome != "done" for each in results), "target is", "targets are")
            return _result(crew, results, remark="" if all(r.ok for r in results) else f"{left} not done. {_AGAIN}")

    @contextmanager
    def _command(self, parallel: int, on_event: Listener | None, cancel: threading.Event | None) -> Iterator[Crew]:
        with sharing(), listening(on_event):
            yield Crew(parallel, self._watcher, cancel)

    def _chosen(self, function: Callable[..., object], options: dict[str, Any]) -> list[Member]:
        """Returns the members that --store leaves in. What would fail alike for all is refused, before connecting."""
        from inspect import signature

        signature(function).bind_partial(None, **options)
        store = options.get("store")
        members = [each for each in self.members if not store or each.holds_both or each.store in (None, store)]
        if not members:
            raise UsageError(f"no target holds a store {store!r}: --store takes temporal or visibility")
        if others := sorted({each.name for each in self.members} - {each.name for each in members}):
            warn(f"--store {store} leaves out {listed(others)}")
        for member in members:
            try:
                require_name(member.target)
            except TschemaError as error:
                raise member.error(str(error)) from None
        if len({member.store for member in members} - {None}) > 1:
            for name, option in (("version", "--version"), ("schema_dir", "--schema-dir")):
                if options.get(name) is not None:
                    instead = "use --release, or " if name == "version" else ""
                    problem = f"{option} fits only one of Temporal's stores: {instead}choose one with --store"
                    raise UsageError(problem)
        return members


def _read(crew: Crew, phase: str, members: Sequence[Member], work: Work) -> FleetResult:
    entries = with_tenants(crew, members)
    return _result(crew, entries, crew.read(phase, [each for each in entries if isinstance(each, Member)], work))


def _in_order(entries: Sequence[Member | TargetResult], results: Sequence[TargetResult]) -> list[TargetResult]:
    """`results` are those of the members among the entries."""
    rest = iter(results)
    return [next(rest) if isinstance(each, Member) else each for each in entries]


def _result(
    crew: Crew, entries: Sequence[Member | TargetResult], results: Sequence[TargetResult] = (), remark: str = ""
) -> FleetResult:
    found = FleetResult(tuple(_in_order(entries, results)), remark)
    if crew.stopped and not found.done:
        cause = "stopped by a signal" if crew.interrupted else "cancelled"
        found = replace(found, remark=": ".join(filter(None, (cause, remark))))
    if crew.interrupted:
        raise FleetInterrupted(found)
    return found

"""Leads a table's copy through its phases, on any backend. A killed run carries on from the stored state."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from typing import TypeVar

from tschema.backends import get_backend
from tschema.backends.base.client.session import Session
from tschema.backends.base.online import CopyError, Online, RejectedError, Shadow, VoidError
from tschema.compare.schemas import compare
from tschema.drift.formats.wording import sentence
from tschema.drift.outcome import drift_of
from tschema.errors import ServerError, TschemaError
from tschema.migration.online.trying import keep_trying
from tschema.migration.online.work import Work
from tschema.model import cancelling
from tschema.model.events import inform, warn
from tschema.model.online import CopyState, Phase, TableChange
from tschema.model.schema import Schema
from tschema.model.table import Size, Table
from tschema.plan.stored import stored_copy
from tschema.sources.database import OpenDatabase

T = TypeVar("T")

FIRST_CHUNK = 500
_CHUNK_SECONDS = 0.3
_SECONDS_BETWEEN_REPLAYS = 3
_SECONDS_BETWEEN_CHECKS = 10
_MOST_STARTS = 3
_SECONDS_TO_CLEAN_UP = 20
#: The work of each phase, where one build counts 1.
_COPYING, _VERIFYING, _SWAPPING = 4, 2, 1
_UNFINISHED = (
    "the copy of {table} is unfinished, and its trigger goes on logging the table's writes. "
    "The same command carries on with it, and `tschema migrate --abandon` removes it"
)


class _Paused(TschemaError):
    """The application has written a row that the new shape rejects. The work so far is worth keeping."""


def run_copy(change: TableChange, expected: Schema, work: Work) -> None:
    """Makes a change on a copy of its table. `expected` is the schema as the change leaves it."""
    session, table = work.session, change.table
    try:
        _Copy(change, expected, work).run()
    except (KeyboardInterrupt, cancelling.Cancelled):
        _after_signal(work, table)
        raise
    except ServerError as error:
        if cancelling.is_cancelled():
            _after_signal(work, table)
            raise
        if session.failure(error) == "uncertain":
            warn(_UNFINISHED.format(table=table))
            raise
        raise _after_failure(error, change, work) from None


def _after_signal(work: Work, table: str) -> None:
    """The signal may have cut a statement short, so a new connection removes a copy that must not be left."""
    session = work.session
    if work.online.may_be_left:
        warn(_UNFINISHED.format(table=table))
        return
    work.ticker.stop()
    session.connection.abort()
    session.stop()
    limits = replace(session.limits, wait_timeout=_SECONDS_TO_CLEAN_UP)
    try:
        with (
            cancelling.cancellable(None),
            OpenDatabase(session.connection.target, writable=True) as database,
            database.locked(limits) as (successor, _),
        ):
            state = stored_copy(database.records.read())
            if state and not work.online.has_swapped(database.records, state):
                remove(successor, work.online, state)
                warn(f"the unfinished copy of {table} has been removed, and the next run starts it again")
    except TschemaError as error:
        warn(f"{_UNFINISHED.format(table=table)}. It could not be removed now: {error}")


def _after_failure(error: ServerError, change: TableChange, work: Work) -> TschemaError:
    session = work.session
    session.roll_back()
    work.ticker.stop()
    if state := stored_copy(session.records.read()):
        if work.online.has_swapped(session.records, state):
            return TschemaError(
                f"the copy has taken the place of {state.table}, but the old table is not gone: {error}"
            )
        try:
            remove(session, work.online, state)
        except ServerError as failure:
            return TschemaError(
                f"{error}\nThe table is as it was, but its copy could not be removed: {failure}\n"
                "`tschema migrate --abandon` removes it"
            )
    lines = [str(error), "The table is as it was, and its copy is gone. --no-online runs the statement as written."]
    if (count := len(change.statements)) > 1:
        lines.append(f"The cause may be in any of the {count} statements that share the copy, from this one on:")
    return CopyError("\n".join(lines))


def remove(session: Session, online: Online, state: CopyState) -> None:
    """Removes a copy that has not been swapped."""
    keep_trying(online.shadow(session, state).remove, f"drop the trigger on {state.table}", session.limits.wait_timeout)


class _Copy:
    _shadow: Shadow

    def __init__(self, change: TableChange, expected: Schema, work: Work) -> None:
        self._change, self._table, self._expected = change, change.table, expected
        self._work, self._session = work, work.session
        sizes = get_backend(expected.dialect).sizes(work.session.connection)
        self._rows = sizes.get(change.table, Size()).rows or 0
        self._checked = self._replayed = time.monotonic()

    def run(self) -> None:
        session, online = self._session, self._work.online
        state = self._resumable(stored_copy(session.records.read()))
        for start in range(1, _MOST_STARTS + 1):
            fresh = CopyState(self._table, self._change.checksum, rows=self._rows)
            self._shadow = online.shadow(session, replace(state or fresh, progress=asdict(self._work.done)))
            try:
                self._phases(is_prepared=state is not None)
                return
            except VoidError as error:
                if start == _MOST_STARTS:
                    raise
                warn(f"the copy of {self._table} starts again, since {error}")
                remove(session, online, self._shadow.state)
                state = None

    def _resumable(self, state: CopyState | None) -> CopyState | None:
        if state is None:
            return None
        try:
            if state.phase == "void":
                raise VoidError("it was being set up or removed")
            self._work.online.shadow(self._session, state).tend()
        except CopyError as error:
            warn(f"the copy of {self._table} starts again, since {error}")
            remove(self._session, self._work.online, state)
            if obstacle := self._work.online.obstacle(self._session.records, self._change):
                raise CopyError(f"{self._table} can no longer be copied, since {obstacle}") from None
            return None
        inform(f"carrying on with the copy of {self._table}, of which {state.share:.0%} is done")
        return state

    def _phases(self, is_prepared: bool) -> None:
        shadow, state = self._shadow, self._shadow.state
        if not is_prepared:
            inform(f"copying {self._table} into its new shape, while writes go on")
            self._report("preparing", 0)
            shadow.prepare(self._change, self._expected, self._check_catalog)
        if state.phase == "preparing":
            self._persist(shadow.capture, f"put a trigger on {self._table}")
        self._copy()
        self._build()
        self._verify()
        self._enter("swapping", _COPYING + len(shadow.builds) + _VERIFYING)
        self._check_catalog(shadow.inspect(self._expected.tables[self._table]))
        self._persist(partial(shadow.swap, self._work.record), f"swap {self._table} with its copy")
        inform(f"the copy has taken the place of {self._table}")
        shadow.finish()

    def _copy(self) -> None:
        state, rows = self._shadow.state, FIRST_CHUNK
        while state.phase == "copying":
            self._report("copying rows", _COPYING * self._share_of_rows(state.copied))
            with self._paced() as seconds:
                self._shadow.copy(rows)
                rows = _next_size(rows, seconds())

    def _build(self) -> None:
        shadow, builds = self._shadow, self._shadow.builds
        self._catch_up()
        for number in range(shadow.state.built, len(builds)):
            self._report(f"building {builds[number].title}", _COPYING + number)
            with self._paced():
                self._replay(now=builds[number].is_constraint)
                shadow.build()

    def _verify(self) -> None:
        """All of it, even on resuming: nothing shows what has happened since."""
        shadow, rows, compared, after = self._shadow, FIRST_CHUNK, 0, None
        self._enter("verifying", _COPYING + len(shadow.builds))
        self._catch_up()
        while True:
            self._report("verifying", _COPYING + len(shadow.builds) + _VERIFYING * self._share_of_rows(compared))
            self._replay()
            with self._paced() as seconds:
                after, compared = shadow.verify(after, rows), compared + rows
                rows = _next_size(rows, seconds())
            if after is None:
                return

    def _catch_up(self) -> None:
        """Replays for as long as that shrinks the backlog. The swap has its own means against what is left."""
        last = math.inf
        while True:
            with self._paced() as seconds:
                count = self._replay(now=True)
                if seconds() < _CHUNK_SECONDS or count > 0.9 * last:
                    return
            last = count

    def _replay(self, now: bool = False) -> int:
        if not now and time.monotonic() - self._replayed < _SECONDS_BETWEEN_REPLAYS:
            return 0
        count = self._persist(self._shadow.replay, f"replay the writes to {self._table}")
        self._replayed = time.monotonic()
        return count

    def _persist(self, attempt: Callable[[], T], what: str) -> T:
        def tended() -> T:
            self._tend()
            with self._naming_the_cause():
                return attempt()

        try:
            return keep_trying(tended, what, self._session.limits.wait_timeout)
        except RejectedError as error:
            if not self._work.online.may_be_left:
                raise
            raise _Paused(
                f"{error}\nFix or delete that row. Meanwhile {_UNFINISHED.format(table=self._table)}"
            ) from None

    def _tend(self) -> None:
        self._work.lock.check()
        cancelling.check_cancelled()
        if time.monotonic() - self._checked > _SECONDS_BETWEEN_CHECKS:
            self._shadow.tend()
            self._checked = time.monotonic()

    @contextmanager
    def _naming_the_cause(self) -> Iterator[None]:
        """After a TRUNCATE or someone's DDL, an error such as a duplicate key would blame a row that is sound."""
        try:
            yield
        except ServerError as error:
            is_told = isinstance(error, VoidError) or self._session.failure(error) == "uncertain"
            if not (is_told or cancelling.is_cancelled() or self._shadow.state.phase == "swapped"):
                self._shadow.tend()
            raise

    @contextmanager
    def _paced(self) -> Iterator[Callable[[], float]]:
        """Gives the seconds since the work began, and rests afterwards as --max-duty asks."""
        self._tend()
        start = time.monotonic()
        with self._naming_the_cause():
            yield lambda: time.monotonic() - start
        until = time.monotonic() + (time.monotonic() - start) * (100 / self._session.limits.max_duty - 1)
        while (left := until - time.monotonic()) > 0:
            cancelling.pause(min(left, _SECONDS_BETWEEN_CHECKS))
            self._tend()

    def _check_catalog(self, shadow: Table) -> None:
        expected = replace(self._expected, tables={self._table: self._expected.tables[self._table]}, views={})
        comparison = compare(expected, replace(expected, tables={self._table: shadow}, live=True), column_order=True)
        if comparison.differences:
            lines = (f"\n  {sentence(drift_of(each, comparison))}" for each in comparison.differences[:5])
            raise CopyError(f"the copy is not as the statements would make the table:{''.join(lines)}")

    def _share_of_rows(self, count: int) -> float:
        return min(count / max(self._shadow.state.rows, self._shadow.state.copied, 1), 1)

    def _enter(self, phase: Phase, done: float) -> None:
        self._shadow.state.phase = phase
        self._report(phase, done)
        with self._session.together():
            self._shadow.save()

    def _report(self, what: str, done: float) -> None:
        builds = len(self._shadow.builds) if done else 0
        self._shadow.state.share = done / (_COPYING + builds + _VERIFYING + _SWAPPING)
        self._work.ticker.report(what, self._shadow.state.share)


def _next_size(rows: int, seconds: float) -> int:
    return max(round(rows * min(_CHUNK_SECONDS / max(seconds, 0.001), 4)), 1)

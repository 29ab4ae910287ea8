"""Works through a fleet's members on a few threads, and stops them all at a signal."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from tschema.backends.base.client.secrets import redact
from tschema.errors import TschemaError, UsageError
from tschema.fleet.member import Member
from tschema.fleet.results import TargetResult
from tschema.model.cancelling import cancellable
from tschema.model.events import Event, emit, listening, warn

if TYPE_CHECKING:
    from tschema.fleet.results import Result

Work = Callable[[Member], TargetResult]

#: A schema may nest as deeply here as on the main thread. Some C libraries give a thread only 128 KiB.
_STACK_BYTES = 16 * 1024 * 1024
_POLL_SECONDS = 0.1
_LEFT = (
    "it had not yet stopped at the second signal, so its statement may still run. `tschema status` shows how it ends"
)


class Watcher:
    """Is told how far a command has got, on the thread that called it."""

    def begin(self, phase: str, count: int) -> None:
        """A phase starts, such as planning, for so many members."""

    def start(self, name: str) -> None:
        """A member's turn has come."""

    def end(self, result: TargetResult) -> None:
        """A member's turn is over."""


class Crew:
    """Events and the watcher's calls are delivered on the thread that calls it, so a listener needs no lock."""

    def __init__(self, size: int, watcher: Watcher | None, cancel: threading.Event | None) -> None:
        if size < 1:
            raise UsageError("--parallel must be at least 1")
        self.size = size
        self.watcher = watcher or Watcher()
        #: Set once the work is to stop.
        self.cancel = threading.Event()
        #: That was for Ctrl-C or SIGTERM.
        self.interrupted = False
        self._callers_cancel = cancel or self.cancel
        self._said: set[Event] = set()

    @property
    def stopped(self) -> bool:
        return self.cancel.is_set() or self._callers_cancel.is_set()

    def read(self, phase: str, members: Sequence[Member], work: Work) -> list[TargetResult]:
        """For work that changes nothing. A failure does not stop the rest, and a signal waits for none."""
        self.watcher.begin(phase, len(members))
        return self._run(_Shift(self, [[member] for member in members], work, writes=False), self.size)

    def write(self, clusters: Sequence[Sequence[Member]], work: Work, alone: bool = False) -> list[TargetResult]:
        """A cluster's members run in order. After a failure no cluster is started, but those begun are finished."""
        return self._run(_Shift(self, clusters, work, writes=True), 1 if alone else self.size)

    def hear(self, event: Event, writes: bool) -> None:
        """Passes an event on, unless the member's dry run has said the same already."""
        if event not in self._said:
            if not writes:
                self._said.add(event)
            emit(event)

    def _run(self, shift: "_Shift", size: int) -> list[TargetResult]:
        try:
            shift.start(size)
            shift.wait(until=lambda: self.stopped)
        except KeyboardInterrupt:
            self.interrupted = True
            self._stop(shift)
        except BaseException:
            # The listener has failed, as when a pipe is closed. No statement may be left running for that.
            self.cancel.set()
            shift.join()
            raise
        else:
            if self.stopped:
                self._stop(shift)
        return shift.results()

    def _stop(self, shift: "_Shift") -> None:
        self.cancel.set()
        if shift.writes:
            with suppress(KeyboardInterrupt):
                for name in shift.running():
                    with listening(None, name):
                        warn("cancelling")
                shift.wait(until=lambda: False)


class _Shift:
    """One pass over some members. Only its threads record results, so a signal cannot lose one."""

    def __init__(self, crew: Crew, clusters: Sequence[Sequence[Member]], work: Work, writes: bool) -> None:
        self.writes = writes
        self._crew = crew
        self._work = work
        self._members = [member for cluster in clusters for member in cluster]
        self._waiting = deque(clusters)
        #: None while the member is running.
        self._results: dict[str, TargetResult | None] = {}
        self._has_failed = False
        self._threads: list[tuple[threading.Thread, threading.Event]] = []
        #: Calls for the thread that waits to make: the watcher's, and the listener's.
        self._news: SimpleQueue[Callable[[], None]] = SimpleQueue()

    def start(self, size: int) -> None:
        usual = threading.stack_size(_STACK_BYTES)
        try:
            for _ in range(min(size, len(self._waiting))):
                ended = threading.Event()
                # A daemon, so that a server that has gone silent cannot keep the process from ending.
                thread = threading.Thread(target=copy_context().run, args=(self._serve, ended), daemon=True)
                self._threads.append((thread, ended))
                thread.start()
        finally:
            threading.stack_size(usual)

    def wait(self, until: Callable[[], bool]) -> None:
        while not until() and (self._is_busy() or not self._news.empty()):
            with suppress(Empty):
                self._news.get(timeout=_POLL_SECONDS)()

    def join(self) -> None:
        for thread, ended in self._threads:
            if self.writes and thread.ident:
                ended.wait()

    def running(self) -> list[str]:
        return [name for name, result in self._results.copy().items() if result is None]

    def results(self) -> list[TargetResult]:
        found = self._results.copy()

        def unfinished(member: Member) -> TargetResult:
            is_left_running = self.writes and member.name in found
            return failed(member, TschemaError(_LEFT, kind="interrupted")) if is_left_running else not_started(member)

        return [found.get(member.name) or unfinished(member) for member in self._members]

    def _is_busy(self) -> bool:
        return any(thread.ident and not ended.is_set() for thread, ended in self._threads)

    def _serve(self, ended: threading.Event) -> None:
        try:
            while cluster := self._next():
                for member in cluster:
                    if self._crew.stopped or self._attend(member).outcome != "done":
                        break
        finally:
            ended.set()
            self._news.put(lambda: None)

    def _next(self) -> Sequence[Member]:
        with suppress(IndexError):
            if not (self._crew.stopped or (self.writes and self._has_failed)):
                return self._waiting.popleft()
        return ()

    def _attend(self, member: Member) -> TargetResult:
        crew, tell = self._crew, self._news.put
        self._results[member.name] = None
        tell(partial(crew.watcher.start, member.name))
        try:
            with (
                listening(lambda event: tell(partial(crew.hear, replace(event, target=member.name), self.writes))),
                cancellable(crew.cancel),
            ):
                result = self._work(member)
        except TschemaError as error:
            result = failed(member, _without_frames(error))
        except BaseException as error:
            fault = TschemaError(
                redact(f"a fault in tschema: {type(error).__name__}: {error}. Please report it"), kind="internal"
            )
            fault.__cause__ = error
            result = failed(member, fault)
        self._has_failed |= result.outcome != "done"
        self._results[member.name] = result
        tell(partial(crew.watcher.end, result))
        return result


def _without_frames(error: TschemaError) -> TschemaError:
    """Drops the tracebacks, which would keep the schemas of every failed member in memory."""
    link: BaseException | None = error
    while link:
        link.__traceback__, link = None, link.__context__
    return error


def done(member: Member, result: "Result | None" = None, passed: bool = True) -> TargetResult:
    return TargetResult(member.name, str(member.target), "done", result, passed=passed)


def failed(member: Member, error: TschemaError, result: "Result | None" = None) -> TargetResult:
    return TargetResult(member.name, str(member.target), "failed", result, error)


def not_started(member: Member) -> TargetResult:
    return TargetResult(member.name, str(member.target), "not-started")

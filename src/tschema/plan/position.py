"""How far into a version a database is. Tools run statements in order, so what has run is always a prefix."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tschema.model.action import Action
from tschema.model.difference import Difference
from tschema.model.records import Progress
from tschema.model.schema import Schema
from tschema.model.statement import Statement
from tschema.plan.objects import (
    Key,
    changes_schema,
    differences,
    excerpt,
    key_of,
    keys_of,
    overlay,
    parts_of,
    unfollowed_text,
)
from tschema.sources.replay import Replay
from tschema.syntax.lexer import has_word

#: A difference, and the statements that have a hand in its object.
_Mismatch = tuple[Difference, set[int]]

#: An administrator often makes these beforehand, for a role that may not.
_PREPARED = ("extension", "schema")
_GUARDS = ("if_exists", "if_not_exists", "or_replace")


@dataclass(frozen=True)
class Position:
    """Statements are counted from the start of the version."""

    #: This many have all run.
    done: int = 0
    #: This many may have run.
    reached: int = 0
    #: The live schema shows the effect of these.
    shown: frozenset[int] = frozenset()


@dataclass(frozen=True)
class _Fit:
    #: The statements whose effect the live schema shows.
    shown: frozenset[int] = frozenset()
    #: The longest prefix that fits it as well: what lies between leaves no trace.
    longest: int = 0


class Trace:
    """A version replayed on the schema that its directory has before it. It moves `replay` to the version's end."""

    def __init__(self, replay: Replay, statements: Sequence[Statement]) -> None:
        start = replay.schema.copy()
        self._unfollowed = unfollowed_text(start)
        #: What each statement does to a database that is as its files say.
        self.actions: list[list[Action]] = []
        self._keys: list[set[Key]] = []
        self._states: list[Schema] = []
        self._changers: dict[Key, set[int]] = defaultdict(set)
        self._creators: dict[str, set[int]] = defaultdict(set)
        for number, statement in enumerate(statements):
            actions = replay.apply(statement)
            self.actions.append(actions)
            self._keys.append(keys := keys_of(actions))
            self._states.append(excerpt(replay.schema, keys))
            for key in keys:
                self._changers[key].add(number)
            # Making, dropping or renaming a table does so to everything in it, under either name.
            for key in keys_of(action for action in actions if action.kind == "table" and action.verb != "alter"):
                self._creators[key.name].add(number)
                for part in parts_of(replay.schema.tables.get(key.name)):
                    self._changers[part].add(number)
        self._start = excerpt(start, self._changers)

    def locate(self, live: Schema, progress: Progress | None, trusted: bool) -> Position:
        """`progress` is `trusted` if the statements that it counts are still the same."""
        recorded = min(progress.done + progress.in_doubt, len(self.actions)) if progress else 0
        floor = progress.done if progress and trusted else 0
        fit = self._best_fit(live, floor)
        if fit is None:  # Someone has undone part of what the record counts.
            floor, fit = 0, self._best_fit(live, 0) or _Fit()
        done = max((number + 1 for number in fit.shown if self._proves(number)), default=floor)
        went_on = any(number >= recorded and (self._proves(number) or self._hints(number)) for number in fit.shown)
        return Position(done, max(recorded, fit.longest if went_on else done), fit.shown)

    def _proves(self, number: int) -> bool:
        """Whether its effect shows that the statements before it ran.

        Not so for what a DBA may put in ahead of time, such as an index or a mended function, nor for a statement
        that is written to succeed where its effect is there already.
        """
        return any(
            action.kind in ("table", "column") and action.verb != "alter" and action.flags.isdisjoint(_GUARDS)
            for action in self.actions[number]
            if changes_schema(action) and "implied" not in action.flags
        )

    def _hints(self, number: int) -> bool:
        """Whether its effect is a reason to think that the version was begun."""
        return any(key.kind not in _PREPARED and not has_word(self._unfollowed, key.name) for key in self._keys[number])

    def _best_fit(self, live: Schema, floor: int) -> _Fit | None:
        """The shortest prefix, from `floor` on, that leaves the fewest mismatches and has caused none of them.

        None if objects that the first `floor` statements create are gone, or those that they drop are back.
        """
        mismatches = self._mismatches(self._start, live, set(self._changers))
        best, longest, at_floor, fewest = floor, floor, mismatches, None
        for count in range(len(self.actions) + 1):
            if count and self._keys[count - 1]:
                mismatches = self._after(count - 1, mismatches, live)
            if count < floor or any(floor <= number < count for _, by in mismatches for number in by):
                continue
            if fewest is None:
                at_floor = mismatches
            if fewest is None or len(mismatches) < len(fewest):
                best, fewest = count, mismatches
            if len(mismatches) == len(fewest):
                longest = count
            if not at_floor:
                break
        foreseeable = not any(action.verb == "opaque" for actions in self.actions for action in actions)
        if foreseeable and any(found.change != "changed" and max(by) < floor for found, by in fewest or ()):
            return None
        return _Fit(frozenset(number for _, by in at_floor for number in by if floor <= number < best), longest)

    def _after(self, number: int, mismatches: list[_Mismatch], live: Schema) -> list[_Mismatch]:
        keys, state = self._keys[number], self._states[number]
        owners = {key.owner for key in keys}
        adds_parts = all(
            action.verb == "create" and action.kind in ("column", "index") for action in self.actions[number]
        )
        if adds_parts and owners <= live.tables.keys() & state.tables.keys():
            # Comparing the whole of a wide table again for each new index would take minutes.
            kept = [(found, by) for found, by in mismatches if key_of(found) not in keys]
            return kept + self._mismatches(overlay(live, state, keys), live, keys)
        kept = [(found, by) for found, by in mismatches if key_of(found).owner not in owners]
        return kept + self._mismatches(state, live, keys)

    def _mismatches(self, expected: Schema, live: Schema, keys: set[Key]) -> list[_Mismatch]:
        """The differences that concern this version."""
        owners, found = {key.owner for key in keys}, []
        for difference in differences(expected, excerpt(live, keys)):
            key = key_of(difference)
            by = set(self._changers.get(key, ()))
            if difference.change != "extra":
                by |= self._creators.get(key.owner, set())
            if by and key.owner in owners:
                found.append((difference, by))
        return found

"""Decides which statements of a stage share a transaction, and which must follow each other with nothing between."""

from collections.abc import Iterator
from itertools import takewhile

from tschema.backends import get_backend
from tschema.backends.base.client.session import Handling, Session
from tschema.plan.steps import Stage, Step

_FIT_FOR_ONE_TRANSACTION = ("transactional", "setting", "scoped")
ENDINGS: dict[Handling, tuple[Handling, ...]] = {"begin": ("commit", "rollback"), "hold": ("release",)}


class Grouping:
    def __init__(self, session: Session, stage: Stage) -> None:
        self._session = session
        self._stage = stage
        self._transactional = get_backend(session.dialect).transactional_ddl
        self.handlings = [session.handling(step.statement.sql) for step in stage.steps]

    def wants_one_transaction(self) -> bool:
        steps = self._stage.steps
        possible = all(handling in _FIT_FOR_ONE_TRANSACTION for handling in self.handlings)
        if not (self._transactional and possible) or not all(step.fits_transaction for step in steps):
            return False
        wanted = self._stage.atomic or "scoped" in self.handlings or sum(not step.skip for step in steps) <= 1
        return wanted and not self.refuses_transaction(range(len(steps)))

    def refuses_transaction(self, group: range) -> bool:
        steps = self._stage.steps[group.start : group.stop]
        return self._session.refuses_transaction([step.statement for step in steps if not step.skip])

    def groups(self) -> Iterator[range]:
        """Single statements, except where the file itself holds several together, or they depend on each other."""
        start = alone_until = 0
        while start < len(self.handlings):
            endings, end = ENDINGS.get(self.handlings[start]), start
            while endings and end + 1 < len(self.handlings) and self.handlings[end] not in endings:
                end += 1
            if not endings and start >= alone_until and not self._stage.steps[start].skip:
                fit = list(takewhile(self._is_fit, self._stage.steps[start:]))
                alone_until = start + len(fit)
                if any(self._session.needs_transaction(step.statement.sql) for step in fit):
                    end = alone_until - 1
            while self.follows_closely(end + 1):
                end += 1
            yield range(start, end + 1)
            start = end + 1

    def follows_closely(self, number: int) -> bool:
        steps = self._stage.steps[number - 1 : number + 1]
        return len(steps) == 2 and self._session.follows_closely(steps[1].statement.sql) and not steps[0].skip

    def _is_fit(self, step: Step) -> bool:
        return step.fits_transaction and self._session.handling(step.statement.sql) in _FIT_FOR_ONE_TRANSACTION

    def shares_a_transaction(self, group: range) -> bool:
        first = self._stage.steps[group.start]
        wanted = len(group) > 1 or (not first.skip and self._session.needs_transaction(first.statement.sql))
        fit = all(self._is_fit(self._stage.steps[number]) for number in group)
        return wanted and fit and not self._session.in_transaction

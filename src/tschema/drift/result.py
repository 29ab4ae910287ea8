"""What `diff` returns: its findings, and the means to write a repair for them."""

from dataclasses import dataclass, field

from tschema.backends import get_backend
from tschema.compare.schemas import Comparison
from tschema.drift.formats.sql import render
from tschema.drift.outcome import Outcome
from tschema.errors import TschemaError
from tschema.model.difference import Repair


@dataclass(frozen=True)
class DiffResult(Outcome):
    """The findings of a diff, which can write their own repair script."""

    _comparison: Comparison = field(repr=False, compare=False)

    def repair_script(self) -> str:
        """Statements that would bring the actual schema to the expected one. Those that can lose data are comments."""
        expected, actual = self._comparison.expected, self._comparison.actual
        if expected is None or actual is None or expected.dialect != actual.dialect:
            raise TschemaError("there is no repair script between two different backends: choose another --format")
        backend = get_backend(expected.dialect)
        differences = self._comparison.differences
        steps: list[Repair] = backend.repair(differences, expected, actual) if differences else []
        return render(self, steps, backend.name)

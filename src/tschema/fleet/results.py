"""What a command gives back for a fleet."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from tschema.errors import TschemaError

if TYPE_CHECKING:
    from tschema.drift.result import DiffResult
    from tschema.migration.results import Health, MigrateResult, Status

    #: What the function for one database gives.
    Result = Status | DiffResult | MigrateResult | Health


@dataclass(frozen=True)
class TargetResult:
    """How one database fared."""

    name: str
    #: The database, with no secret.
    target: str
    outcome: Literal["done", "failed", "not-started"]
    result: "Result | None" = None
    error: TschemaError | None = None
    #: False if it was done, but its check failed: it has drifted, say, or is behind.
    passed: bool = True
    #: For one that a rollout planned and did not start: where it stands, and what it would have run.
    planned: "MigrateResult | None" = field(default=None, repr=False)

    @property
    def ok(self) -> bool:
        return self.outcome == "done" and self.passed

    def to_json(self) -> dict[str, object]:
        return {
            "name": self.name,
            "outcome": self.outcome,
            "result": self.result and self.result.to_json(),
            "error": self.error and self.error.to_json(),
        }


@dataclass(frozen=True)
class FleetResult:
    """How each database fared, in the order of the targets."""

    targets: tuple[TargetResult, ...]
    #: Why some were not started, and what to do next.
    remark: str = ""

    @property
    def done(self) -> bool:
        return all(each.outcome == "done" for each in self.targets)

    @property
    def ok(self) -> bool:
        """Each was done, and passed its check."""
        return all(each.ok for each in self.targets)

    def to_json(self) -> dict[str, object]:
        return {"targets": [each.to_json() for each in self.targets]}


class FleetInterrupted(KeyboardInterrupt):
    """Ctrl-C, raised again once the running statements have been cancelled."""

    def __init__(self, result: FleetResult) -> None:
        super().__init__()
        self.result = result

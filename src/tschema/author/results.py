"""What `verify` and `new-version` return."""

from dataclasses import dataclass
from typing import Any, Literal

from tschema.drift.outcome import place_json, unchecked_json
from tschema.layouts.versioned import TO_DO
from tschema.model.schema import Unchecked
from tschema.model.statement import Location
from tschema.syntax.markup import plain_line

Check = Literal["layout", "gap", "manifest", "unlisted", "statement", "drift", "temporal-tool"]


@dataclass(frozen=True)
class Problem:
    check: Check
    #: What the configuration calls it, to accept it.
    name: str
    message: str
    location: Location | None = None
    #: The reason that the configuration gives for letting it stay.
    accepted: str | None = None

    @property
    def place(self) -> str:
        """Its file, and its line if it has one."""
        return str(self.location or "").removesuffix(":0")

    def to_json(self) -> dict[str, Any]:
        reason = {} if self.accepted is None else {"reason": self.accepted}
        return {"check": self.check, "name": self.name, "message": self.message, **place_json(self.location), **reason}


@dataclass(frozen=True)
class VerifiedSchema:
    """What `verify` found in one schema directory."""

    path: str
    #: None if the directory could not be read at all.
    dialect: str | None = None
    versions: tuple[str, ...] = ()
    #: Every problem, accepted or not.
    found: tuple[Problem, ...] = ()
    unchecked: tuple[Unchecked, ...] = ()
    config_files: tuple[str, ...] = ()
    #: Worth knowing, but no problem.
    notes: tuple[str, ...] = ()
    #: For another tool's folder.
    layout: str | None = None

    @property
    def problems(self) -> tuple[Problem, ...]:
        return tuple(problem for problem in self.found if problem.accepted is None)

    @property
    def accepted(self) -> tuple[Problem, ...]:
        return tuple(problem for problem in self.found if problem.accepted is not None)


@dataclass(frozen=True)
class VerifyResult:
    """What `verify` found in all the directories that it checked."""

    schemas: tuple[VerifiedSchema, ...]

    @property
    def problems(self) -> tuple[Problem, ...]:
        return tuple(problem for schema in self.schemas for problem in schema.problems)

    @property
    def ok(self) -> bool:
        return not self.problems

    def to_json(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "schemas": [
                {
                    "path": s.path,
                    "dialect": s.dialect,
                    "versions": list(s.versions),
                    "config_files": list(s.config_files),
                    **({"layout": s.layout} if s.layout else {}),
                }
                for s in self.schemas
            ],
            "problems": [{"schema": s.path, **problem.to_json()} for s in self.schemas for problem in s.problems],
            "accepted": [{"schema": s.path, **problem.to_json()} for s in self.schemas for problem in s.accepted],
            "unchecked": [{"schema": s.path, **unchecked_json(entry)} for s in self.schemas for entry in s.unchecked],
            "notes": [{"schema": s.path, "message": note} for s in self.schemas for note in s.notes],
        }


@dataclass(frozen=True)
class DraftedStatement:
    #: None where no statement can make the change, and `remark` says why.
    sql: str | None
    destructive: bool
    remark: str

    @property
    def comment(self) -> str:
        """What the draft says above it, on one line."""
        mark = TO_DO if self.sql is None else "DESTRUCTIVE" if self.destructive else ""
        return ": ".join(filter(None, (mark, plain_line(self.remark))))


@dataclass(frozen=True)
class NewVersionResult:
    """The version that `new-version` wrote, with its files and statements."""

    #: None if the versions already give the full file, so that nothing was made.
    version: str | None
    files: tuple[str, ...] = ()
    statements: tuple[DraftedStatement, ...] = ()
    #: What the author still has to look at.
    warnings: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {
            "version": self.version,
            "files": list(self.files),
            "statements": [{"sql": s.sql, "destructive": s.destructive, "remark": s.remark} for s in self.statements],
            "warnings": list(self.warnings),
        }

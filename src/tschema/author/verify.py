"""Checks schema directories without a database."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tschema.author.history import History, full_file_of, read_history
from tschema.author.layout import check_entries, check_for_temporal_tool, check_versions, invalid_in, problem_at
from tschema.author.results import Problem, VerifiedSchema
from tschema.author.tool_folder import verify_folder
from tschema.backends import get_backend
from tschema.compare.schemas import Comparison
from tschema.config.load import load_config
from tschema.config.settings import Config
from tschema.drift.accepted import split_accepted
from tschema.drift.formats.wording import label, one_line, shown
from tschema.drift.outcome import Drift, drift_of
from tschema.errors import FileError
from tschema.files import looked_for
from tschema.layouts.versioned import SchemaDirectory, find_entry
from tschema.model.kinds import ACCESS
from tschema.model.schema import Schema, Unchecked
from tschema.model.statement import Location
from tschema.model.version import Version
from tschema.model.wording import count
from tschema.sources.argument import Argument, choose_dialect
from tschema.sources.build import Builder
from tschema.sources.folders import other_tools
from tschema.temporal.stores import is_partial_copy, store_of_directory


def find_schemas(top: Path, config_file: str | None = None, layout: str | None = None) -> list[Path]:
    """Returns `top` if it is a schema directory or another tool's folder, else every schema directory beneath it."""
    if not top.is_dir():
        if top.exists():
            raise FileError("this is a file: name its directory", str(top))
        raise FileError(f"there is no such directory{looked_for(top)}", str(top))
    if any(entry.is_dir() and Version.try_parse(entry.name) and _is_version(entry) for entry in top.iterdir()):
        return [top]
    found = []
    for folder, children, _ in os.walk(top):
        children[:] = sorted(name for name in children if not name.startswith("."))
        if any(name.lower() == "versioned" for name in children):
            found.append(Path(folder))
            children.clear()
    if not found and other_tools(top, config_file, layout):
        return [top]
    if not found:
        raise FileError("holds no schema with versions: `tschema new-version` makes the first", str(top))
    return found


def verify_schema(
    path: Path,
    top: Path,
    dialect: str | None,
    config_file: str | None,
    privileges: bool | None,
    temporal_tool: bool,
    layout: str | None = None,
) -> VerifiedSchema:
    """Checks one schema directory: its layout, its statements, and that its versions give its full file."""
    config = load_config(config_file, [path, top])
    config = config if privileges is None else replace(config, privileges=privileges)
    if folder := other_tools(path, config_file, layout):
        dialect = choose_dialect([Argument(str(path), directory=folder)], dialect)
        folder.require_dialect(dialect)
        return verify_folder(folder, dialect, config)
    try:
        directory = SchemaDirectory(path)
    except FileError as error:
        return VerifiedSchema(str(path), found=(Problem("layout", "layout", error.problem, Location(error.file, 0)),))
    dialect = choose_dialect([Argument(str(path), directory=directory)], dialect)
    return verify_directory(directory, dialect, config, temporal_tool)


def verify_directory(
    directory: SchemaDirectory, dialect: str, config: Config, temporal_tool: bool = False
) -> VerifiedSchema:
    problems = [*check_entries(directory), *_check_files(directory, dialect, temporal_tool)]
    notes: list[str] = []
    try:
        history = read_history(directory, dialect, config)
    except FileError as error:
        history = History(Schema(dialect), None, config)
        if not any(problem.location and problem.location.file == error.file for problem in problems):
            problems.append(problem_at(directory, "statement", error.file, error.problem, error.line or 0))
        unchecked = [Unchecked("file", "not compared with the versions, which cannot all be read", name="full file")]
    else:
        comparison = history.compare()
        invalid = [entry for schema in (history.replayed, history.full) if schema for entry in invalid_in(schema)]
        places = {problem.location for problem in problems if problem.check == "statement"}
        problems += [
            problem_at(directory, "statement", entry.location.file, entry.reason, entry.location.line)
            for entry in invalid
            if entry.location and entry.location not in places
        ]
        drifts, notes = _drift(history, comparison)
        problems += drifts
        unchecked = [entry for entry in comparison.unchecked if entry not in invalid]
        if history.full is None:
            reason = f"there is no schema{get_backend(dialect).suffix} to compare the versions with"
            unchecked.append(Unchecked("file", reason, name="full file"))
    return VerifiedSchema(
        str(directory.root),
        dialect,
        tuple(map(str, directory.versions)),
        tuple(_with_acceptance(problem, history) for problem in problems),
        tuple(unchecked),
        history.config.files,
        tuple(notes),
    )


def is_temporals(directory: SchemaDirectory, dialect: str) -> bool:
    """Says whether it is a copy of one of Temporal's schemas, which Temporal's own tools must be able to run."""
    backend = get_backend(dialect)
    return bool(store_of_directory(directory, backend)) or is_partial_copy(directory, backend)


def _is_version(folder: Path) -> bool:
    """`postgresql/v12/` is named like a version, but holds whole schemas."""
    return not any(find_entry(child, "versioned").is_dir() for child in (folder, *folder.iterdir()))


def _check_files(directory: SchemaDirectory, dialect: str, temporal_tool: bool) -> Iterator[Problem]:
    backend = get_backend(dialect)
    if not backend.has_statements:
        yield from _check_templates(directory, dialect)
        return
    temporal_tool = temporal_tool or is_temporals(directory, dialect)
    yield from check_versions(directory, dialect, temporal_tool)
    if temporal_tool and (file := full_file_of(directory, dialect)):
        yield from check_for_temporal_tool(directory, file, dialect, is_update=False)


def _check_templates(directory: SchemaDirectory, dialect: str) -> Iterator[Problem]:
    """Each version is a whole template. An index that exists can gain fields, but keeps the type of those it has."""
    types: dict[str, str] = {}
    for version in directory.versions:
        builder = Builder(dialect)
        try:
            tables = builder.add_versions(directory, version).result().tables.values()
        except FileError as error:
            yield problem_at(directory, "statement", error.file, error.problem, error.line or 0)
            continue
        before, types = types, {name: column.type for table in tables for name, column in table.columns.items()}
        if changed := [name for name in types if before.get(name, types[name]) != types[name]]:
            message = f"changes the type of {', '.join(changed)}, which an index that exists cannot follow"
            yield problem_at(directory, "statement", builder.files[0], message)


def _drift(history: History, comparison: Comparison) -> tuple[list[Problem], list[str]]:
    """The problems, and a note on the differences in privileges if those do not count."""
    problems, passed_over = [], 0
    for found in comparison.differences:
        for difference, reason in split_accepted(history.config, history.replayed.dialect, found):
            if difference.kind in ACCESS and not history.config.privileges:
                passed_over += reason is None
            else:
                drift = drift_of(difference, comparison)
                problems.append(Problem("drift", drift.path, _explain(drift), drift.location, reason))
    note = (
        f"owners and privileges have {count(passed_over, 'difference')} between the versions and the full file: "
        "--privileges lists them, and `tschema new-version` drafts them"
    )
    return problems, [note] if passed_over else []


def _explain(drift: Drift) -> str:
    subject = f"{drift.noun} {drift.path}"
    if drift.kind == "privilege" and drift.change != "changed":
        where = "in the full file, but no version grants them" if drift.expected else "left by the versions alone"
        return f"the {subject} are {where}: {drift.expected or drift.actual}"
    if drift.change == "missing":
        return f"{subject} is in the full file, but no version creates it"
    if drift.change == "extra":
        return f"{subject} is left by the versions, but is not in the full file"
    parts = (
        f"{label(a)}: {one_line(shown(a.expected))} in the full file, {one_line(shown(a.actual))} after the versions"
        for a in drift.attributes
    )
    return f"{subject} differs in {'; '.join(parts)}"


def _with_acceptance(problem: Problem, history: History) -> Problem:
    """With the reason to accept it, if there is one. A manifest that cannot be followed is never accepted."""
    if problem.check in ("drift", "manifest"):
        return problem
    return replace(problem, accepted=history.config.reason_to_accept(history.replayed.dialect, problem.name))

"""`verify` on another tool's folder: its numbering, and that its statements fit the schema before them."""

from collections.abc import Iterator
from dataclasses import replace

from tschema.author.layout import invalid_in, problem_at
from tschema.author.results import Problem, VerifiedSchema
from tschema.config.settings import Config
from tschema.errors import FileError
from tschema.layouts import supabase
from tschema.layouts.tool import ToolFolder
from tschema.model.wording import listed
from tschema.sources.build import Builder


def verify_folder(folder: ToolFolder, dialect: str, config: Config) -> VerifiedSchema:
    problems, builder = list(_numbering(folder)), Builder(dialect, config.blocks)
    for version in folder.versions:
        try:
            builder.add_version(folder, version)
        except FileError as error:
            problems.append(problem_at(folder, "statement", error.file, error.problem, error.line or 0))
    schema = builder.result()
    provided = tuple(f"{name}." for name in supabase.SCHEMAS if name not in schema.namespaces)
    invalid = [
        entry for entry in invalid_in(schema) if entry.unparsable or not (entry.table or "").startswith(provided)
    ]
    problems += [
        problem_at(folder, "statement", entry.location.file, entry.reason, entry.location.line)
        for entry in invalid
        if entry.location
    ]
    return VerifiedSchema(
        str(folder.path),
        dialect,
        tuple(map(str, folder.versions)),
        tuple(replace(problem, accepted=config.reason_to_accept(dialect, problem.name)) for problem in problems),
        tuple(entry for entry in schema.unchecked if entry not in invalid),
        config.files,
        tuple(_gaps(folder)),
        folder.layout,
    )


def _numbering(folder: ToolFolder) -> Iterator[Problem]:
    for first, *others in folder.duplicates():
        for script in others:
            message = f"has the same number as {first.name}: renumber the one that no database has applied"
            yield problem_at(folder, "layout", folder.path / script.name, message)
    for name in folder.strays():
        message = f"is never run: {folder.why_skipped(name)}"
        yield problem_at(folder, "unlisted", folder.path / name, message)


def _gaps(folder: ToolFolder) -> Iterator[str]:
    """These tools ask for no unbroken sequence, so a gap is only worth a note, and only among numbers that count up."""
    numbers = [version.numbers[0] for version in folder.versions if version.numbers[1:] == (0, 0)]
    if numbers and len(numbers) > 0.75 * (numbers[-1] - numbers[0]):
        missing = sorted(set(range(numbers[0], numbers[-1])) - {v.numbers[0] for v in folder.versions})
        if missing:
            yield f"no migration has the number {listed(map(str, missing))}. One added there later may never be applied"

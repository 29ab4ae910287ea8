"""Workflow commands, which GitHub Actions shows on the run and beside the lines of a pull request."""

from pathlib import Path

from tschema.drift.formats import wording
from tschema.drift.outcome import DiffResult
from tschema.model.statement import Location
from tschema.syntax.markup import github_annotation


def render(result: DiffResult, strict: bool = False) -> str:
    lines = [github_annotation("error", error, "Schema not read") for error in result.errors]
    for difference in wording.fold_partitions(result.differences):
        title = f"Schema drift: {difference.change} {difference.noun.removesuffix(' of')}"
        lines.append(github_annotation("error", wording.sentence(difference), title, _in_tree(difference.location)))
    for entry in result.unchecked:
        message = f"{' '.join(wording.unchecked_subject(entry))}: {entry.reason}"
        lines.append(
            github_annotation("error" if strict else "warning", message, "Unchecked", _in_tree(entry.location))
        )
    summary = [wording.verdict(result), f"Expected: {result.expected}", f"Actual: {result.actual}"]
    for message, names in wording.grouped_notes(result).items():
        summary.append(f"Note: {message}" + (f" ({wording.sample(names)})" if names else ""))
    lines.append(github_annotation("notice", "\n".join(summary), "tschema diff"))
    return "\n".join(lines) + "\n"


def _in_tree(location: Location | None) -> Location | None:
    """GitHub can only mark a file of the checkout, by its path from there."""
    if location is None or not (path := Path(location.file).absolute()).is_relative_to(Path.cwd()):
        return None
    return Location(path.relative_to(Path.cwd()).as_posix(), location.line) if path.is_file() else None

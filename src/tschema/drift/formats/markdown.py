"""For a comment on a pull request, or a job's summary: the verdict first, and notes folded away."""

from collections.abc import Iterator

from tschema.drift.formats import wording
from tschema.drift.outcome import Drift, Outcome
from tschema.model.wording import listed
from tschema.syntax.markup import markdown_block, markdown_code, markdown_text

#: GitHub refuses a comment of more than 65,536 characters.
_SECTION_BUDGET = 15_000


def render(result: Outcome) -> str:
    """Writes a diff's result as Markdown."""
    sides = {"Expected": result.expected, "Actual": result.actual, "Config": ", ".join(result.config_files)}
    sections = [
        f"### {markdown_text(wording.verdict(result))}",
        "\n".join(f"- **{side}:** {markdown_text(text)}" for side, text in sides.items() if text),
        *(f"**Error:** {markdown_text(error)}" for error in result.errors),
    ]
    if differences := [d for group in wording.groups(result.differences).values() for d in group]:
        heading = "| Change | Object | Expected | Actual |\n|---|---|---|---|\n"
        sections.append(heading + _within_budget([_row(difference) for difference in differences], 2))
        sections.append(_within_budget([block for difference in differences for block in _long_values(difference)]))
    if result.unchecked:
        sections.append("**Unchecked**\n\n" + _within_budget(list(_unchecked(result))))
    if notes := list(_notes(result)):
        sections.append(f"<details><summary>Notes</summary>\n\n{_within_budget(notes, 0.2)}\n\n</details>")
    return "\n\n".join(filter(None, sections)) + "\n"


def _within_budget(entries: list[str], share: float = 1) -> str:
    room = _SECTION_BUDGET * share
    for shown, entry in enumerate(entries):
        room -= len(entry) + 1
        if room < 0:
            return "\n".join([*entries[:shown], "", f"And {len(entries) - shown:,} more: `--format json` lists all."])
    return "\n".join(entries)


def _row(difference: Drift) -> str:
    subject = f"{difference.noun} {markdown_code(difference.path, in_table=True)}"
    sides = [_value(difference.expected or ""), _value(difference.actual or "")]
    if difference.change == "changed":
        sides = [_changed_values(difference, "expected"), _changed_values(difference, "actual")]
    return f"| {difference.change} | {subject} | {' | '.join(sides)} |"


def _changed_values(difference: Drift, side: str) -> str:
    lines = []
    for attribute in difference.attributes:
        value = getattr(attribute, side)
        text = "see below" if wording.is_multiline(attribute) else "none" if value is None else _value(value or "''")
        lines.append(f"{markdown_text(wording.label(attribute))}: {text}")
    return "<br>".join(lines)


def _value(text: str) -> str:
    return markdown_code(wording.one_line(text, 300), in_table=True)


def _long_values(difference: Drift) -> Iterator[str]:
    for attribute in filter(wording.is_multiline, difference.attributes):
        title = f"The {markdown_text(wording.label(attribute))} of {markdown_code(difference.path)}"
        block = markdown_block("\n".join(wording.line_diff(attribute)), "diff")
        yield f"{title} (`-` expected, `+` actual):\n\n{block}\n"


def _unchecked(result: Outcome) -> Iterator[str]:
    for entry in result.unchecked:
        kind, name = wording.unchecked_subject(entry)
        place = f" at {markdown_code(str(entry.location))}" if entry.location else ""
        yield f"- {kind} {markdown_code(name)}{place}: {markdown_text(entry.reason)}"


def _notes(result: Outcome) -> Iterator[str]:
    for message, names in wording.grouped_notes(result).items():
        yield f"- {markdown_text(message)}" + (f" ({markdown_text(listed(names))})" if names else "")

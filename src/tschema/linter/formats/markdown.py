"""For a comment on a pull request, or a job's summary: the totals first, and notes folded away."""

from collections.abc import Iterator

from tschema.linter.finding import Finding, LintResult
from tschema.linter.formats import common
from tschema.syntax.markup import markdown_block, markdown_code, markdown_text


def render(result: LintResult) -> str:
    """Writes the findings as Markdown."""
    facts = {
        "Source": result.source,
        "Config": ", ".join(result.config_files),
        "Schema": common.extent(result) if result.summary.tables else "",
    }
    sections = [
        f"### {common.totals(result)}",
        "\n".join(f"- **{label}:** {markdown_text(text)}" for label, text in facts.items() if text),
        *map(markdown_text, common.left_out(result)),
    ]
    for group in common.groups(result.findings):
        first, body = group[0], "\n\n".join(_group(group))
        title = f"{first.severity.capitalize()}: {first.title} ({len(group):,})"
        sections.append(_folded(title, body) if first.severity == "note" else f"#### {title}\n\n{body}")
    if result.accepted:
        lines = (
            f"- `{entry.finding.rule}` {markdown_code(entry.finding.subject)}: {markdown_text(entry.reason)}"
            for entry in result.accepted
        )
        sections.append(_folded(f"Accepted ({len(result.accepted):,})", "\n".join(lines)))
    if result.skipped:
        lines = (f"- {markdown_text(f'{entry.what}: {entry.reason}')}" for entry in result.skipped)
        sections.append("#### Skipped\n\n" + "\n".join(lines))
    return "\n\n".join(sections)


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"


def _group(findings: list[Finding]) -> Iterator[str]:
    fix = common.shared_fix(findings)
    yield f"`{findings[0].rule}`: {markdown_text(findings[0].why)}"
    yield f"**Fix:** {markdown_text(fix)}"
    yield "\n".join(_item(finding, fix) for finding in findings)


def _item(finding: Finding, shared_fix: str) -> str:
    item = f"- **{finding.id}** {markdown_text(finding.detail)}"
    if finding.location:
        item += f" {markdown_code(str(finding.location))}"
    if finding.fix != shared_fix:
        item += f" **Fix:** {markdown_text(finding.fix)}"
    if finding.sql:
        item += "".join(f"\n  {line}" for line in markdown_block(finding.sql, "sql").split("\n"))
    return item

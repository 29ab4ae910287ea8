"""The report as Markdown, in GitHub's dialect, with Mermaid diagrams."""

import re
from functools import partial

from tschema.reporting import mermaid
from tschema.reporting.document import Document
from tschema.reporting.outline import Outline
from tschema.reporting.templating import render
from tschema.reporting.wording import CODE_SPAN
from tschema.syntax.markup import markdown_block, markdown_code, markdown_text


def render_markdown(document: Document) -> str:
    return render(
        "markdown/report.md",
        Outline(document),
        {
            "text": markdown_text,
            "prose": _prose,
            "prose_cell": partial(_prose, in_table=True),
            "code": markdown_code,
            "code_cell": _code_cell,
            "block": markdown_block,
            "mermaid_label": mermaid.label,
        },
        mermaid=mermaid,
    )


def _code_cell(text: str | None) -> str:
    """An expression's line breaks are only layout."""
    return markdown_code(re.sub(r"\s*\n\s*", " ", text or ""), in_table=True)


def _prose(text: str, in_table: bool = False) -> str:
    """Text on one line, with what stands between backticks set as code."""
    parts = CODE_SPAN.split(" ".join(text.split()))
    pieces = []
    for position, part in enumerate(parts):
        if position % 2:
            pieces.append(markdown_code(part, in_table=in_table))
        elif part.strip():
            pieces.append(" " * part.startswith(" ") + markdown_text(part) + " " * part.endswith(" "))
        elif 0 < position < len(parts) - 1:
            pieces.append(" ")  # Two spans that touched would read as one.
    return "".join(pieces)

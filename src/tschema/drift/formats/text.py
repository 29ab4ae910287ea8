"""For a terminal or a CI log: grouped by table, with the verdict last."""

from collections.abc import Iterator

from tschema.drift.formats import wording
from tschema.drift.outcome import Attribute, Drift, Outcome
from tschema.model.wording import listed
from tschema.syntax.markup import plain_line

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_CHANGE_STYLES = {"missing": "red", "extra": "cyan", "changed": "yellow"}
_WIDEST_SUBJECT = 44
_UNDER_SUBJECT = " " * 13


class Painter:
    """Makes text safe for a terminal, and colours it if asked to."""

    def __init__(self, colour: bool) -> None:
        self._colour = colour

    def __call__(self, text: str, *styles: str) -> str:
        text = plain_line(text)
        if not (self._colour and styles and text):
            return text
        return f"\x1b[{';'.join(_STYLES[style] for style in styles)}m{text}\x1b[0m"


def render(result: Outcome, colour: bool = False) -> str:
    """Writes a diff's result as text."""
    paint = Painter(colour)
    sides = {"Expected": result.expected, "Actual": result.actual, "Config": ", ".join(result.config_files)}
    sections = [[f"{paint(side.ljust(8), 'dim')}  {paint(text)}" for side, text in sides.items() if text]]
    for (heading, table), differences in wording.groups(result.differences).items():
        sections.append([paint(f"{heading} {table}".strip(), "bold"), *_differences(differences, paint)])
    if result.unchecked:
        sections.append([paint("Unchecked", "bold"), *_unchecked(result, paint)])
    if notes := list(_notes(result, paint)):
        sections.append([paint("Notes", "bold"), *notes])
    mood = "red" if result.differences or result.errors else "yellow" if result.unchecked else "green"
    sections.append([paint(wording.verdict(result), "bold", mood)])
    return "\n\n".join("\n".join(section) for section in sections) + "\n"


def _differences(differences: list[Drift], paint: Painter) -> Iterator[str]:
    subjects = [plain_line(f"{difference.noun} {difference.name}") for difference in differences]
    width = max((len(subject) for subject in subjects if len(subject) <= _WIDEST_SUBJECT), default=0)
    for difference, subject in zip(differences, subjects, strict=True):
        opening = f"  {paint(difference.change.ljust(7), _CHANGE_STYLES[difference.change])}  {subject.ljust(width)}"
        details = [line for attribute in difference.attributes for line in _attribute(attribute, paint)]
        if difference.change != "changed":
            details = [paint(wording.outline(difference), "dim")]
        if len(details) == 1:
            yield f"{opening}  {details[0]}".rstrip()
        else:
            yield opening.rstrip()
            yield from (_UNDER_SUBJECT + line for line in details)


def _attribute(attribute: Attribute, paint: Painter) -> Iterator[str]:
    label, expected, actual = wording.label(attribute), *map(wording.shown, (attribute.expected, attribute.actual))
    if wording.is_multiline(attribute):
        yield f"{paint(label)}: {paint('- expected', 'green')}, {paint('+ found', 'red')}"
        for line in wording.line_diff(attribute):
            yield "  " + paint(line, {"-": "green", "+": "red"}.get(line[0], "dim"))
    elif max(len(expected), len(actual)) > wording.SHORT:
        yield f"{paint(label)}: expected {paint(expected, 'green')}"
        yield f"{' ' * len(label)}  found    {paint(actual, 'red')}"
    else:
        yield f"{paint(label)}: expected {paint(expected, 'green')}, found {paint(actual, 'red')}"


def _unchecked(result: Outcome, paint: Painter) -> Iterator[str]:
    for entry in result.unchecked:
        kind, name = wording.unchecked_subject(entry)
        place = f"{entry.location}: " if entry.location else ""
        yield "  " + paint(place + {"statement": name, "file": "the rest"}.get(kind, f"{kind} {name}"))
        yield "    " + paint(entry.reason, "dim")


def _notes(result: Outcome, paint: Painter) -> Iterator[str]:
    for message, names in wording.grouped_notes(result).items():
        yield "  " + paint(message[:1].upper() + message[1:] if message.split()[0].isalpha() else message)
        if names:
            yield "    " + paint(listed(names), "dim")

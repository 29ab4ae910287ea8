"""Schema versions: their numbers, and the directories that define them."""

import re
from dataclasses import dataclass, field

from tschema.errors import TschemaError
from tschema.model.statement import Statement

_NUMBERS = re.compile(r"[0-9]{1,18}(?:\.[0-9]{1,18}){0,2}")
_SUFFIXED = re.compile(r"([0-9]{1,18}(?:\.[0-9]{1,18}){2})(?:-([0-9A-Za-z.-]{1,64}))?(?:\+[0-9A-Za-z.-]+)?")


@dataclass(frozen=True, order=True, slots=True)
class Version:
    """A schema version's number, ordered as semantic versions are.

    Missing parts count as 0: 1.9 < 1.10, and 1 = 1.0. The text is never padded.
    """

    numbers: tuple[int, ...]
    _prerelease_order: tuple[object, ...] = field(repr=False)
    text: str = field(compare=False)

    def __str__(self) -> str:
        return self.text

    @classmethod
    def parse(cls, text: str) -> "Version":
        if version := cls.try_parse(text):
            return version
        raise TschemaError(f"{text!r} is not a version: give one to three numbers, as in 1.12")

    @classmethod
    def try_parse(cls, text: str) -> "Version | None":
        text = text.removeprefix("v")
        if _NUMBERS.fullmatch(text):
            numbers, prerelease = text, None
        elif match := _SUFFIXED.fullmatch(text):
            numbers, prerelease = match.groups()
        else:
            return None
        parts = [*map(int, numbers.split(".")), 0, 0][:3]
        tags = tuple((0, int(tag)) if tag.isdigit() else (1, tag) for tag in (prerelease or "").split("."))
        return cls(tuple(parts), (prerelease is None, tags), text)

    def follows(self, earlier: "Version") -> bool:
        """Whether no number is skipped between the two: 1.9 is followed by 1.9.1, 1.10 or 2.0."""
        for position, (old, new) in enumerate(zip(earlier.numbers, self.numbers, strict=True)):
            if old != new:
                return new == old + 1 and not any(self.numbers[position + 1 :])
        return True


ZERO = Version.parse("0.0")


@dataclass(frozen=True, slots=True)
class Migration:
    """One version directory, read: what its manifest says, and the statements of the files that it lists."""

    version: Version
    min_compatible: str
    description: str
    #: The MD5 of the manifest's bytes, which the history table keeps.
    manifest_md5: str
    files: tuple[str, ...]
    statements: tuple[Statement, ...]

"""A statement, and the place that it came from."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Location:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True, slots=True)
class Statement:
    """One statement as written, from its first token to its last, without the delimiter."""

    sql: str
    file: str = ""
    line: int = 1
    #: The text of the comments directly above it, with no blank line between, one line for each line.
    above: str = ""
    #: The text of a comment that follows the delimiter on the same line.
    beside: str = ""
    #: The rows that follow PostgreSQL's `COPY ... FROM stdin`.
    data: str | None = None

    @property
    def location(self) -> Location:
        return Location(self.file, self.line)

    @property
    def opening(self) -> str:
        """Its first words, on one line, to name it in a message."""
        return " ".join(self.sql[:200].split())[:60]

    def locate(self, offset: int) -> Location:
        """Where the character at this offset into `sql` stands in the file."""
        return Location(self.file, self.line + self.sql.count("\n", 0, offset))

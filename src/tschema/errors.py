"""The failures that a user can act on. The command line prints them without a traceback."""

from typing import Literal

#: Ends the refusal of a check that comes before the first write.
OVERRIDE = "Nothing was changed. --skip-checks goes on regardless"

#: What went wrong, for a program to read. docs/operations.md explains each.
Kind = Literal[
    "usage", "file", "unreachable", "login", "missing", "locked", "server", "interrupted", "refused", "internal"
]

_RETRYABLE = ("unreachable", "locked", "interrupted")


class TschemaError(Exception):
    """Something could not be done. The message names the cause and, where there is one, the next step."""

    _usual_kind: Kind = "refused"

    def __init__(self, message: str, *, kind: Kind | None = None) -> None:
        super().__init__(message)
        self._kind = kind

    @property
    def kind(self) -> Kind:
        """What went wrong. An error that only rewords another, by `raise ... from`, is of that one's kind."""
        if self._kind:
            return self._kind
        cause = self.__cause__ or (self.__context__ if self.__suppress_context__ else None)
        if isinstance(cause, TschemaError) and self._usual_kind in ("refused", cause._usual_kind):
            return cause.kind
        # Ctrl-C and a cancellation pass the handlers of `Exception`.
        return self._usual_kind if cause is None or isinstance(cause, Exception) else "interrupted"

    @property
    def retryable(self) -> bool:
        """Whether the same command may succeed later, with nothing else changed."""
        return self.kind in _RETRYABLE

    def to_json(self) -> dict[str, object]:
        """Returns what `--format json` prints as `error`."""
        return {"kind": self.kind, "message": str(self), "retryable": self.retryable}


class UsageError(TschemaError):
    """The command line, or a function's arguments, cannot be understood or contradict each other."""

    _usual_kind = "usage"


class FileError(TschemaError):
    """A file cannot be used. Readers that carry on past a bad statement take the place and the problem apart."""

    _usual_kind = "file"

    def __init__(self, problem: str, file: str, line: int | None = None) -> None:
        super().__init__(f"{file}:{line}: {problem}" if line else f"{file}: {problem}")
        self.problem = problem
        self.file = file
        self.line = line


class ServerError(TschemaError):
    """The server refused a statement or a request. `code` is its own: a SQLSTATE, an error number, an HTTP status."""

    _usual_kind = "server"

    def __init__(self, message: str, code: str = "", *, kind: Kind | None = None) -> None:
        super().__init__(message, kind=kind)
        self.code = code


class DatabaseMissingError(TschemaError):
    """The server was reached, but the database, keyspace or file does not exist."""

    _usual_kind = "missing"


class MissingParserError(TschemaError):
    """This machine cannot parse the dialect. Applying a schema carries on without that."""


class UnknownStore(TschemaError):
    """Nothing says which of the bundled stores is meant."""

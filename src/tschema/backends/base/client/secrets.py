"""Finds the password for a connection, and keeps it out of messages."""

import json
import os
import re
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import quote, quote_plus

import webencodings

from tschema.backends.base.client.target import Target
from tschema.errors import TschemaError
from tschema.model.events import warn
from tschema.model.passwords import HIDDEN
from tschema.syntax.lexer import SyntaxProblem, tokenize, without_comments

PASSWORD_OPTIONS = ("password_file", "password_command")

_COMMAND_SECONDS = 60
_SHORTEST_SECRET = 4
_LONGEST_FILE = 65536
_URL_PASSWORD = re.compile(r"(://[^/\s:]*:).+(@)")
_NAMED_PASSWORD = re.compile(r"(?i)(password=)[^&\s]+")
_ABOUT_A_LOGIN = re.compile(
    r"(?:\w+\s+){1,3}(?:USER|ROLE|SERVER|SUBSCRIPTION|SOURCE|MASTER|REPLICA)\b|.*?(?:PASSW|IDENTIF|SECRET)",
    re.IGNORECASE | re.DOTALL,
)
_UNQUOTED_PASSWORD = re.compile(
    r"""(?is)(?:\bIDENT\w+\s+(?:WITH\s+\S+\s+)?(?:BY|AS)\s+|PASSWORD\s*=\s*|\bPASSWORD\s+(?=")"""
    r"""|\bSET\s+PASSWORD\s+FOR\s[^=;]*=\s*)"?([^\s'"]+)"""
)
# Elsewhere the word may be a column's name, with its type after it.
_OF_AN_ACCOUNT = re.compile(r"(?is)\b(?:CREATE|ALTER)\s+(?:USER|ROLE|GROUP|SERVER)\b[^;]*")
_AFTER_THE_WORD = re.compile(r"""(?i)\b(?:PASSWORD|REPLACE)\s+(?!['"]|PASSWORD\b)(\S+)""")

_secrets: set[str] = set()
_reading_a_pipe = threading.Lock()


def has_password(target: Target) -> bool:
    """Says whether the target holds a password, or names a file or a command that gives one."""
    return bool(target.password or target.password_program) or any(map(target.options.get, PASSWORD_OPTIONS))


def password_for(target: Target) -> str | None:
    """Call it for each new connection: a command may hand out short-lived tokens."""
    file, command = (target.options.get(option) for option in PASSWORD_OPTIONS)
    program = target.password_program
    if sum(map(bool, (target.password, file, command, program))) > 1:
        raise TschemaError("give only one of a password, a password file and a password command")
    password = _from_file_or_pipe(file) if file else _from_command(command) if command else target.password
    if program:
        password = _from_command(*program).rstrip("\r\n")
    # Hiding a password that is also the user's or the database's name would give it away, and garble the message.
    if password and password not in str(target):
        keep_secret(password)
    return password


def keep_secret(secret: str) -> None:
    if len(secret) >= _SHORTEST_SECRET:
        raw = secret.encode(errors="surrogateescape")
        literals = (repr(secret), json.dumps(secret), json.dumps(secret, ensure_ascii=False))
        _secrets.update((secret, quote(raw), quote(raw, safe=""), quote_plus(raw), *(text[1:-1] for text in literals)))


def redact(text: str) -> str:
    """For text that tschema did not write: a driver's message, or an argument that is quoted back."""
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, HIDDEN)
    return _NAMED_PASSWORD.sub(rf"\1{HIDDEN}", _URL_PASSWORD.sub(rf"\1{HIDDEN}\2", text))


def hide_secrets_of(sql: str, dialect: str, message: str) -> str:
    """The message without any text of the statement that may be a password."""
    if _ABOUT_A_LOGIN.match(sql):
        code = without_comments(sql, dialect)
        unquoted = _UNQUOTED_PASSWORD.findall(code) + _AFTER_THE_WORD.findall(" ".join(_OF_AN_ACCOUNT.findall(code)))
        # The server quotes only the token at which it stopped, and may fold its case.
        pieces = re.findall(r"\w+", " ".join(unquoted))
        for secret in sorted({*_literals(sql, dialect), *unquoted, *pieces}, key=len, reverse=True):
            if secret.strip() and secret.lower() in message.lower():
                message = re.sub(rf"(?i)(?<!\w){re.escape(secret)}(?!\w)", HIDDEN, message)
    return message


def _literals(sql: str, dialect: str) -> Iterator[str]:
    """Those inside a block or dynamic SQL too, but not the two halves of an account's name."""
    with suppress(SyntaxProblem):
        for token in tokenize(sql, dialect):
            if token.kind == "string" and "@" not in (sql[token.start - 1], sql[token.end : token.end + 1]):
                yield token.value
                yield from _literals(token.value, dialect)


def _from_file_or_pipe(path: str) -> str:
    """A file may be given a new password at any time, but a pipe can be read only once."""
    if os.path.isfile(path) or not os.path.exists(path):  # noqa: PTH110, PTH113 - Path raises on a very long name
        return _from_file(path)
    with _reading_a_pipe:
        return _from_pipe(path, Path(path).stat().st_ino)


@cache
def _from_pipe(path: str, inode: int) -> str:
    """The inode tells apart the pipes that one name, such as /dev/fd/63, stands for in turn."""
    return _from_file(path)


def _from_file(path: str) -> str:
    try:
        with Path(path).open("rb") as file:
            content = file.read(_LONGEST_FILE + 1)
        if len(content) > _LONGEST_FILE:
            raise TschemaError(f"the password file {path} is too long for a password")
        password = _without_newline(webencodings.decode(content, webencodings.UTF8, errors="strict")[0])
    except OSError as error:
        raise TschemaError(f"cannot read the password file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise TschemaError(f"the password file {path} is not UTF-8 text: save it as that") from None
    if not password:
        raise TschemaError(f"the password file {path} is empty")
    if "\n" in password or password != password.strip():
        _warn_once(
            f"the password file {path} has a second line or an outer space, which counts as part of the password"
        )
    return password


@cache
def _warn_once(message: str) -> None:
    warn(message)


def _from_command(command: str | tuple[str, ...], seconds: float = _COMMAND_SECONDS) -> str:
    """A string goes to the shell. Neither the command nor its output is shown: both may hold secrets."""
    import subprocess

    shell = isinstance(command, str)
    try:
        result = subprocess.run(
            command, shell=shell, stdin=subprocess.DEVNULL, capture_output=True, timeout=seconds, check=False
        )
    except subprocess.TimeoutExpired:
        raise TschemaError(f"the password command did not finish within {seconds:g} s") from None
    except OSError as error:
        raise TschemaError(f"the password command cannot be started: {error.strerror}") from None
    if result.returncode != 0:
        raise TschemaError(f"the password command failed with exit status {result.returncode}: run it to see why")
    if password := _without_newline(result.stdout.decode(errors="replace")):
        return password
    raise TschemaError("the password command printed nothing")


def _without_newline(text: str) -> str:
    return text.removesuffix("\n").removesuffix("\r")

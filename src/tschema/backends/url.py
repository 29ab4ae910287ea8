"""Reads a database URL. No message made here repeats any part of one, since any part might be a password."""

import re
from pathlib import Path
from urllib.parse import unquote

from tschema.backends import BACKENDS
from tschema.backends.spellings import respell
from tschema.backends.target import Target
from tschema.errors import TschemaError

_SCHEMES = {
    "postgresql": "postgresql",
    "postgres": "postgresql",
    "mysql": "mysql",
    "mariadb": "mysql",
    "cassandra": "cassandra",
    "http": "elasticsearch",
    "https": "elasticsearch",
}
_SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")
_SQLITE_HEADER = b"SQLite format 3\0"
_SMALLEST_PAGE = 512
_EXAMPLES = (
    "postgresql://USER@HOST/DATABASE, mysql://USER@HOST/DATABASE, cassandra://HOST/KEYSPACE, "
    "https://HOST:9200/INDEX or sqlite:FILE"
)

_PASSWORD_OPTION = re.compile(r"[?&;](?:password|pwd)=", re.IGNORECASE)
_HOST = r"(?:\[[0-9A-Za-z:.%]+\]|[\w.%~-]*)(?::[0-9]{1,5})?"
_AFTER_LOGIN = re.compile(
    # Go's MySQL driver has the address in tcp(...).
    rf"(?P<go>tcp\()?(?P<hosts>{_HOST}(?:, ?{_HOST})*)(?(go)\))"
    r"(?:/(?P<path>[^?@]*))?(?:\?(?P<query>(?:[\w.-]+=[^&]*(?:&|\Z))*))?",
    re.DOTALL,
)


def is_url(text: str) -> bool:
    return re.match(r"(?i)\s*(?:sqlite:|[a-z][\w+.:-]*://)", text) is not None


def is_sqlite_file(path: str) -> bool:
    """A pipe is not opened, since that would use it up."""
    try:
        if not Path(path).is_file():
            return False
        # Closing a database that SQLite did not open would end this process's locks on it.
        if (size := Path(path).stat().st_size) and size % _SMALLEST_PAGE == 0:
            return bool(BACKENDS["sqlite"].part("connect").is_database(Path(path)))
        with Path(path).open("rb") as file:
            return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    except (OSError, ValueError):
        return False


def parse_url(url: str) -> Target:
    """The path of a SQLite file will do as well."""
    url = url.strip()
    if url.lower().startswith("sqlite:"):
        return _sqlite_target(url[len("sqlite:") :])
    if not is_url(url) and (url.lower().endswith(_SQLITE_SUFFIXES) or is_sqlite_file(url)):
        return Target("sqlite", url)
    scheme, separator, rest = url.partition("://")
    # JDBC puts its name before the scheme, and SQLAlchemy the driver's after it.
    scheme = scheme.lower().removeprefix("jdbc:").partition("+")[0]
    backend = _SCHEMES.get(scheme)
    if not (backend and separator):
        raise TschemaError(f"the URL is not of a kind that tschema knows. Write it as {_EXAMPLES}")
    login, parts = _split_login(rest)
    # The database's name is shown in messages.
    if _PASSWORD_OPTION.search(parts["path"] or ""):
        raise TschemaError("the URL's options must start with ? and be joined by &, as in /DATABASE?user=U&password=P")
    # A driver written in C would end the value there, and so might open another database.
    if "\0" in unquote(rest):
        raise TschemaError("the URL holds %00, which no name or password can: write a percent sign as %25")
    user, _, password = login.partition(":")
    options = respell(backend, _options(parts["query"] or ""))
    # As in libpq, any part of the address may be an option instead.
    named = {name: options.pop(name, "") for name in ("host", "port", "dbname", "user", "password")}
    hosts, port = split_hosts(parts["hosts"])
    hosts = split_hosts(named["host"])[0] or tuple(map(unquote, hosts))
    port = _port(named["port"]) if named["port"] else port
    if scheme == "https":
        options.setdefault("tls", "true")
    if backend == "elasticsearch" and port is None:
        port = 443 if scheme == "https" else 80
    return Target(
        backend,
        named["dbname"] or unquote((parts["path"] or "").strip("/")),
        hosts,
        port or (BACKENDS[backend].default_port if hosts else None),
        named["user"] or unquote(user) or None,
        named["password"] or unquote(password) or None,
        options,
    )


def split_hosts(text: str) -> tuple[tuple[str, ...], int | None]:
    """The hosts in a list with commas, and their port if they state one."""
    hosts, ports = [], set()
    for entry in filter(None, map(str.strip, text.split(","))):
        # An IPv6 address that is not in brackets has no port.
        match = re.fullmatch(r"(\[.*\]|[^:]*):([0-9]+)", entry)
        if host := (match[1] if match else entry).strip("[]"):
            hosts.append(_checked_host(host))
        if match:
            ports.add(_port(match[2]))
    if len(ports) > 1:
        raise TschemaError("the hosts have different ports; they must all use the same one")
    return tuple(hosts), next(iter(ports), None)


def _checked_host(host: str) -> str:
    """A name with an empty part is what an unset variable leaves, as in `$DB.svc`. A socket's directory is no name."""
    if "/" not in unquote(host) and not all(0 < len(label) < 64 for label in host.removesuffix(".").split(".")):
        raise TschemaError("a host name has an empty or overlong part between its dots: check the variables in it")
    return host


def _port(text: str) -> int:
    if not (re.fullmatch("[0-9]{1,5}", text) and 0 < int(text) < 65536):
        raise TschemaError("the port must be between 1 and 65535")
    return int(text)


def _split_login(rest: str) -> tuple[str, re.Match[str]]:
    """A generated password is often pasted in unescaped, so the login ends at the first `@` that an address follows."""
    option = _PASSWORD_OPTION.search(rest)
    before_option = rest[: option.start()] if option else rest
    for end in (-1, *(match.start() for match in re.finditer("@", before_option))):
        parts = _AFTER_LOGIN.fullmatch(rest, end + 1)
        if parts and not re.search(r"@[^/\s&]*/", parts["query"] or ""):
            return rest[: max(end, 0)], parts
    for end in (-1, before_option.rfind("@")):
        if parts := _AFTER_LOGIN.fullmatch(rest, end + 1):
            return rest[: max(end, 0)], parts
    raise TschemaError(f"the URL is malformed; check its host, port and ?name=value options. Write it as {_EXAMPLES}")


def _options(query: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    return {unquote(key): unquote(value) for key, _, value in pairs}


def _sqlite_target(rest: str) -> Target:
    path, _, query = rest.partition("?")
    path = unquote(path.removeprefix("//"))
    if not path:
        raise TschemaError("the URL names no file. Write it as sqlite:dev.db or sqlite:///absolute/dev.db")
    return Target("sqlite", path, options=_options(query))

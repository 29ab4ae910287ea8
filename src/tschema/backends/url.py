"""Reads a database URL. No message made here repeats any part of one, since any part might be a password."""

import os
import re
from dataclasses import replace
from urllib.parse import unquote

from tschema.backends.base.client.spellings import respell
from tschema.backends.base.client.target import DEFAULT_PORTS, WEB_PORTS, Target
from tschema.backends.sqlite.client.files import is_sqlite_file
from tschema.errors import UsageError

#: None for a host that states no port.
_Ports = list[int | None]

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
        raise UsageError(f"the URL is not of a kind that tschema knows. Write it as {_EXAMPLES}")
    login, parts = _split_login(rest)
    # The database's name is shown in messages.
    if _PASSWORD_OPTION.search(parts["path"] or ""):
        raise UsageError("the URL's options must start with ? and be joined by &, as in /DATABASE?user=U&password=P")
    # A driver written in C would end the value there, and so might open another database.
    if "\0" in unquote(rest):
        raise UsageError("the URL holds %00, which no name or password can: write a percent sign as %25")
    user, _, password = login.partition(":")
    options = respell(backend, _options(parts["query"] or ""))
    # As in libpq, any part of the address may be an option instead.
    named = {name: options.pop(name, "") for name in ("host", "port", "dbname", "user", "password")}
    hosts, ports = _entries(parts["hosts"])
    named_hosts, named_ports = _entries(named["host"])
    hosts = named_hosts or tuple(map(unquote, hosts))
    ports = _ports(named["port"]) or (named_ports if any(named_ports) else ports)
    if scheme == "https":
        options.setdefault("tls", "true")
    target = Target(
        backend,
        named["dbname"] or unquote((parts["path"] or "").strip("/")),
        hosts,
        user=named["user"] or unquote(user) or None,
        password=named["password"] or unquote(password) or None,
        options=options,
    )
    if backend == "postgresql":
        return _as_libpq_reads(target, ports)
    port = _shared_port(ports) or _usual_port(scheme, target)
    return replace(target, ports=(port,) if port else ())


def split_hosts(text: str) -> tuple[tuple[str, ...], int | None]:
    """The hosts in a list with commas, and the port that they share if any states one."""
    hosts, ports = _entries(text)
    return hosts, _shared_port(ports)


def _entries(text: str) -> tuple[tuple[str, ...], _Ports]:
    hosts, ports = [], []
    for entry in filter(None, map(str.strip, text.split(","))):
        # An IPv6 address that is not in brackets has no port.
        match = re.fullmatch(r"(\[.*\]|[^:]*):([0-9]+)", entry)
        if host := (match[1] if match else entry).strip("[]"):
            hosts.append(_checked_host(host))
        ports.append(_port(match[2]) if match else None)
    return tuple(hosts), ports


def _as_libpq_reads(target: Target, ports: _Ports) -> Target:
    """What the URL leaves out comes from a service file or a variable. In a list, a missing port is always 5432."""
    from tschema.backends.postgresql.client.parameters import default_address

    defaults = default_address(target.options.get("service"))
    hosts = target.hosts or (tuple(defaults["host"].split(",")) if "host" in defaults else ())
    options = dict(target.options)
    if "hostaddr" in defaults:
        options.setdefault("hostaddr", defaults["hostaddr"])
    count = len(hosts) or len(options.get("hostaddr", "").split(","))
    if ports in ([], [None]) and (hosts or options.get("hostaddr")):
        ports = _ports(defaults.get("port", ""), "the port in PGPORT or the service file") or [None]
    if len(ports) == 1:
        ports = ports * count
    if len(ports) not in (0, count):
        raise UsageError(f"the {len(ports)} ports do not match the hosts: give one port, or one for each host")
    return replace(
        target, hosts=hosts, ports=tuple(port or DEFAULT_PORTS["postgresql"] for port in ports), options=options
    )


def _shared_port(ports: _Ports) -> int | None:
    stated = set(filter(None, ports))
    if len(stated) > 1:
        raise UsageError("the hosts have different ports, which only a PostgreSQL URL allows: name those of one port")
    return next(iter(stated), None)


def _usual_port(scheme: str, target: Target) -> int | None:
    if target.backend == "mysql" and (text := os.environ.get("MYSQL_TCP_PORT")):
        return _port(text, "MYSQL_TCP_PORT")
    return WEB_PORTS.get(scheme) or (DEFAULT_PORTS.get(target.backend) if target.hosts else None)


def _checked_host(host: str) -> str:
    """A name with an empty part is what an unset variable leaves, as in `$DB.svc`. A socket's directory is no name."""
    if "/" not in unquote(host) and not all(0 < len(label) < 64 for label in host.removesuffix(".").split(".")):
        raise UsageError("a host name has an empty or overlong part between its dots: check the variables in it")
    return host


def _ports(text: str, origin: str = "the port") -> _Ports:
    return [_port(entry.strip(), origin) if entry else None for entry in text.split(",")] if text else []


def _port(text: str, origin: str = "the port") -> int:
    if not (re.fullmatch("[0-9]{1,5}", text) and 0 < int(text) < 65536):
        raise UsageError(f"{origin} must be between 1 and 65535")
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
    raise UsageError(f"the URL is malformed; check its host, port and ?name=value options. Write it as {_EXAMPLES}")


def _options(query: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    return {unquote(key): unquote(value) for key, _, value in pairs}


def _sqlite_target(rest: str) -> Target:
    path, _, query = rest.partition("?")
    path = unquote(path.removeprefix("//"))
    if not path:
        raise UsageError("the URL names no file. Write it as sqlite:dev.db or sqlite:///absolute/dev.db")
    return Target("sqlite", path, options=_options(query))

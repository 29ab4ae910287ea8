"""Turns a tool's flags into the target that a URL would give."""

import ipaddress
import re
import socket
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote_plus

from tschema.backends.base.client.options import stated
from tschema.backends.base.client.spellings import respell
from tschema.backends.base.client.target import Target
from tschema.backends.url import parse_url, split_hosts
from tschema.cli.upstream.parsing import Invocation, Values
from tschema.cli.upstream.values import read_integer
from tschema.errors import UsageError
from tschema.model.events import warn

_PLUGINS = {"mysql8": "mysql", "postgres12": "postgresql", "postgres12_pgx": "postgresql", "sqlite": "sqlite"}
_OLDER_PLUGINS = {"mysql": "mysql", "postgres": "postgresql", "postgres_pgx": "postgresql"}
_TLS_VALUES = ("tls-cert-file", "tls-key-file", "tls-ca-file", "tls-server-name")
_NO_VERIFYING = "tls-disable-host-verification"
_TRANSLATOR = "fixed-address-translator"


def sql_target(call: Invocation) -> Target:
    given = call.globals
    backend = (_PLUGINS | _OLDER_PLUGINS).get(given["plugin"])
    if backend is None:
        raise UsageError(f"there is no plugin {given['plugin']!r}: choose from {', '.join(_PLUGINS)}")
    database = _needed(given if call.flags.stated("database") is None else call.flags, "database")
    attributes = _query(given, "connect-attributes", backend) | _query(given, "connect-options", backend)
    if backend == "sqlite":
        return Target(backend, database, options=attributes)
    tls = _tls(given)
    if backend == "mysql" and ("tls_cert_file" in tls) != ("tls_key_file" in tls):
        warn("a client certificate needs both --tls-cert-file and --tls-key-file, so none is used")
        tls = {name: value for name, value in tls.items() if name not in ("tls_cert_file", "tls_key_file")}
    if "tls" in attributes and given["tls"]:
        warn("the connect attribute tls overrides --tls, and the tls-* flags are ignored")
    if given["tls"] and (mode := attributes.get("sslmode")) in ("disable", "allow", "prefer"):
        warn(f"the connect attribute sslmode={mode} overrides --tls, so the connection may be in plain text")
    hosts, port = _hosts(given, "MYSQL_SEEDS")
    port = port or _port(given, int(given["port"] or _mysql_port(given.environment)))
    options = attributes if "tls" in attributes else _overlaid(tls, attributes)
    return Target(backend, database, hosts, (port,), given["user"] or None, given["password"] or None, options)


def cassandra_target(call: Invocation) -> Target:
    given, command = call.globals, call.command
    assert command
    if command.names_its_target:
        if not (keyspace := call.flags["keyspace"]):
            raise UsageError(f"{command.name} needs its own -k, after the command: {command.name} -k KEYSPACE")
    else:
        keyspace = "" if command.name == "validate-health" else _needed(given, "keyspace")
    if command.name == "create-keyspace" and given["datacenter"] and not call.flags["datacenter"]:
        warn(f"{given.origin('datacenter')} has no effect on replication: put --datacenter after create-keyspace")
    timeout = given["timeout"] if int(given["timeout"]) else given.flags["timeout"].default
    options = {
        "timeout": timeout,
        "connect_timeout": timeout,
        "consistency": given["consistency"],
        "authenticators": given["allowed-authenticators"],
        "discover_peers": "false" if given["disable-initial-host-lookup"] else "",
        "peer_address": _peer_address(given),
    }
    options = stated(options) | _overlaid(_tls(given), _query(given, "connect-options", "cassandra"))
    hosts, port = _hosts(given, "CASSANDRA_SEEDS")
    port = port or _port(given, int(given["port"]) or int(given.flags["port"].default))
    return Target("cassandra", keyspace, hosts, (port,), given["user"] or None, given["password"] or None, options)


def elasticsearch_target(call: Invocation) -> Target:
    given, index = call.globals, call.flags["index"]
    if not re.match(r"\s*https?://", given["endpoint"], re.IGNORECASE):
        raise UsageError(f"{given.origin('endpoint')} must be a whole URL, such as https://HOST:9200")
    if "/" in index:
        raise UsageError(f"{index!r} cannot be the name of an index")
    server, tls = parse_url(given["endpoint"]), _tls(given)
    if tls.pop("tls") == "true" and "tls" not in server.options:
        warn("--tls and the tls-* flags are ignored, since the endpoint is not an https:// URL")
        tls = {}
    aws = given["aws-credentials"]
    options = {
        "path_prefix": server.database,
        "aws_credentials": aws,
        "aws_session_token": given["aws-session-token"] if aws.lower() == "static" else "",
    }
    options = {**server.options, **stated(options), **tls, **_query(given, "connect-options", server.backend)}
    if given["user"] or given["password"]:
        server = replace(server, user=given["user"] or None, password=given["password"] or None)
    return replace(server, database=index, options=options)


def _needed(values: Values, name: str) -> str:
    if not values[name]:
        raise UsageError(f"{values.origin(name)} must not be empty")
    return values[name]


def _hosts(given: Values, fallback: str) -> tuple[tuple[str, ...], int | None]:
    if given.stated("endpoint") is not None:
        text, origin = _needed(given, "endpoint"), given.origin("endpoint")
    else:
        text, origin = given.environment.get(fallback) or _loopback(given.environment), fallback
    if "://" in text or "@" in text:
        raise UsageError(f"{origin} takes a host's name or address, not a URL")
    hosts, port = split_hosts(text)
    if not hosts:
        raise UsageError(f"{origin} names no host")
    return hosts, port


def _loopback(environment: Mapping[str, str]) -> str:
    with suppress(ValueError):
        return str(ipaddress.ip_address(environment.get("LOCALHOST_IP", "")))
    with suppress(OSError):
        return socket.gethostbyname("localhost")
    return "127.0.0.1"


def _mysql_port(environment: Mapping[str, str]) -> int:
    """Kubernetes sets this variable to tcp://... wherever a service is called mysql."""
    origin = "the variable MYSQL_PORT, which stands in for --port and SQL_PORT,"
    return read_integer(environment.get("MYSQL_PORT") or "3306", origin)


def _port(given: Values, port: int) -> int:
    if not 0 < port < 65536:
        raise UsageError(f"{given.origin('port')} must be between 1 and 65535")
    return port


def _tls(given: Values) -> dict[str, str]:
    if not given["tls"]:
        if ignored := [given.origin(name) for name in (*_TLS_VALUES, _NO_VERIFYING) if given[name]]:
            warn(f"{', '.join(ignored)}: ignored without --tls or {given.flags['tls'].variable}=true")
        return {"tls": "false"}
    values = {name.replace("-", "_"): given[name] for name in _TLS_VALUES}
    return stated({"tls": "true", "tls_verify": "false" if given[_NO_VERIFYING] else "", **values})


def _overlaid(tls: dict[str, str], options: dict[str, str]) -> dict[str, str]:
    """As in a URL, a tls_* option asks for TLS by itself."""
    asks = any(name.startswith("tls_") and value for name, value in options.items())
    return tls | ({"tls": "true"} if asks else {}) | options


def _peer_address(given: Values) -> str:
    translator, text = given["address-translator"], given["address-translator-options"]
    if not translator:
        if text:
            raise UsageError(f"{given.origin('address-translator-options')} needs --address-translator {_TRANSLATOR}")
        return ""
    if translator != _TRANSLATOR:
        raise UsageError(f"there is no address translator {translator!r}: the only one is {_TRANSLATOR}")
    options = {key.strip(): value.strip() for key, _, value in (pair.partition("=") for pair in text.split(","))}
    if not options.get("advertised-hostname"):
        raise UsageError(f"{_TRANSLATOR} needs --address-translator-options advertised-hostname=HOST")
    return options["advertised-hostname"]


def _query(given: Values, name: str, backend: str) -> dict[str, str]:
    """As strict as Go's reader of query strings."""
    text, origin = given[name], given.origin(name)
    if ";" in text or re.search(r"%(?![0-9A-Fa-f]{2})", text):
        raise UsageError(f"{origin} must be of the form a=1&b=2, with ; written as %3B and % as %25")
    options: dict[str, str] = {}
    for pair in filter(None, text.split("&")):
        key, value = (unquote_plus(part).strip() for part in pair.partition("=")[::2])
        if key in options:
            raise UsageError(f"{origin} gives {key} twice")
        options[key] = value
    return respell(backend, options)

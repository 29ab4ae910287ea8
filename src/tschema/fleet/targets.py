"""Reads a targets file. No message made here repeats a value, since a slip can put a password anywhere."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING

from tschema.backends import get_backend
from tschema.backends.base.client.secrets import has_password, redact
from tschema.backends.base.client.target import Target
from tschema.backends.identity import search_path_of
from tschema.backends.url import parse_url
from tschema.errors import FileError, TschemaError
from tschema.files import SETTINGS_LIMIT, FilePath, read_text, require_text
from tschema.fleet.member import Member
from tschema.model.statement import Location
from tschema.syntax.markup import plain_line

if TYPE_CHECKING:
    from tschema.config.nodes import Node

_KEYS = ("name", "url", "password_file", "schemas", "store", "temporal_config")
_STORES = ("temporal", "visibility")
#: The options of a URL that name a file.
_FILE_OPTIONS = (
    "password_file", "tls_ca_file", "tls_cert_file", "tls_key_file", "sslrootcert", "sslcert", "sslkey", "sslcrl",
    "passfile",
)  # fmt: skip
_COMMENT = re.compile(r"(?:^|\s)#.*")
_STARTS_AS_YAML = re.compile(r"""[-{\[%]|["']?[\w -]+["']?\s*:(?:\s|$|[\[{])""")
#: Each would pass for the name of a database, which `migrate` would then create.
_SLIPS = {
    r"[\s,;]\s*(?:[\w+]+://|sqlite:)": "there is a URL here after something else: give each its own line or entry",
    r"\$\{": "variables are not filled in: render the file first, as with envsubst, and pipe it in",
    r"^(?!sqlite:)[^?]*\s": "there is a space in the URL. If it belongs there, write it as %20",
    r"[,;]$": "the URL ends with a comma or a semicolon: take that out",
}
_EXAMPLE = "as in `- {name: shop, url: postgresql://USER@HOST/shop}`"


def read_targets(path: FilePath) -> list[Member]:
    """`-` is standard input. Paths in the file start from its directory."""
    path = os.fspath(path)
    file, folder = "<stdin>" if path == "-" else path, Path(path).parent
    text = read_text(path, SETTINGS_LIMIT)
    require_text(text, file)
    lines = [(number, _COMMENT.sub("", line).strip()) for number, line in enumerate(text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line]
    if lines and _STARTS_AS_YAML.match(lines[0][1]):
        members = [member for entry in _entries(text, file) for member in _entry(entry, folder)]
    else:
        members = [_member(line, Location(file, number), folder) for number, line in lines]
    if not members:
        raise FileError(f"names no target: list them under `targets:`, {_EXAMPLE}, or write one URL to a line", file)
    return members


def read_urls(urls: Iterable[str]) -> list[Member]:
    listed = [urls] if isinstance(urls, str) else urls
    if members := [_member(url, Location("<urls>", number), Path()) for number, url in enumerate(listed, 1)]:
        return members
    raise TschemaError("the list of URLs is empty")


def read_cluster(path: FilePath, name: str = "", location: Location | None = None) -> list[Member]:
    """One member for each store of a Temporal server's configuration, the temporal store first."""
    from tschema.temporal.server_config import read_server_config

    members: list[Member] = []
    for each in read_server_config(os.fspath(path)):
        role = "secondary-" * any(other.store == each.store for other in members) + each.store
        place = location or Location(os.fspath(path), 0)
        cluster = f"{place.file}:{place.line}:{name}"
        members.append(
            Member("/".join(filter(None, (name, role))), each.target, place, each.store, cluster, each.holds_both)
        )
    return members


def _entries(text: str, file: str) -> list["Node"]:
    from tschema.config.nodes import parse_yaml

    document = parse_yaml(text, file, has_secrets=True)
    listed = document if document.kind == "list" else _fields(document, ("targets",)).get("targets")
    if listed and listed.kind != "list":
        raise listed.error(f"expected a list, with `- ` before each target, {_EXAMPLE}")
    return listed.children if listed else []


def _fields(node: "Node", known: tuple[str, ...]) -> dict[str, "Node"]:
    if node.kind != "mapping":
        raise node.error(f"expected keys with values, {_EXAMPLE}")
    found: dict[str, Node] = {}
    for key, value in node.entries():
        name = key.value.strip().lower().replace("-", "_")
        if name not in known:
            raise key.error(_unknown(name, known))
        if name in found:
            raise key.error(f"the key {name} is given twice: keep one")
        # An unset variable in whatever wrote the file must not turn a tenant's entry into its whole database.
        if name != "targets" and not (value.value.strip() or value.children):
            raise key.error(f"{name} is empty: give it a value, or take it out")
        found[name] = value
    return {name: value for name, value in found.items() if value.kind != "null"}


def _unknown(name: str, known: tuple[str, ...]) -> str:
    if name == "password":
        return "there is no key password: put it in a file, and name that with password_file"
    if re.fullmatch(r"[a-z_]+", name) and (nearest := get_close_matches(name, known, 1, 0.75)):
        return f"there is no key {name}: did you mean {nearest[0]}?"
    hint = "" if name.isidentifier() else ". A URL between { and } needs quotes, and a colon a space after it"
    return f"there is a key here that is not {' or '.join(filter(None, (', '.join(known[:-1]), known[-1])))}{hint}"


def _text(node: "Node", key: str) -> str:
    if node.kind != "text":
        raise node.error(f"{key} takes text, not a {node.kind}. If it starts with [ or {{, put it in quotes")
    text = node.value.strip()
    if key != "url" and (redact(text) != text or re.search(r"://.*@|\0", text)):
        raise node.error(f"{key} holds what looks like a login: a URL goes after url")
    return text


def _entry(node: "Node", folder: Path) -> list[Member]:
    if node.kind == "text":
        return [_member(node.value, node.location, folder)]
    fields = _fields(node, _KEYS)
    texts = {key: _text(value, key) for key, value in fields.items() if key != "schemas"}
    name = texts.get("name", "")
    if plain_line(name) != name:
        raise fields["name"].error("a name must be one line of printable text")
    if ("url" in fields) == ("temporal_config" in fields):
        raise node.error("a target takes either url or temporal_config, and only one")
    if "temporal_config" in fields:
        if extra := next((key for key in fields if key not in ("name", "temporal_config")), None):
            raise fields[extra].error(f"{extra} goes with url. With temporal_config, Temporal's own file says it all")
        path = _file(fields["temporal_config"], "temporal_config", folder)
        return read_cluster(path, name or re.sub(r"\.ya?ml$", "", texts["temporal_config"]), node.location)
    member = replace(_member(texts["url"], fields["url"].location, folder), location=node.location)
    member = replace(member, name=name or member.name, store=texts.get("store", "").lower() or None)
    if member.store not in (None, *_STORES):
        raise fields["store"].error(f"store takes {' or '.join(_STORES)}")
    if "password_file" in fields:
        member = replace(member, target=_with_password_file(member.target, fields["password_file"], folder))
    if "schemas" in fields:
        member = replace(member, schemas=tuple(_patterns(fields["schemas"], member.target)))
    return [member]


def _member(url: str, location: Location, folder: Path) -> Member:
    for pattern, problem in _SLIPS.items():
        if re.search(pattern, url):
            raise FileError(problem, location.file, location.line)
    try:
        target = parse_url(url)
        path = search_path_of(target)
    except TschemaError as error:
        raise FileError(str(error), location.file, location.line) from None
    name = str(target) + (f"?search_path={path}" if path else "")
    if target.backend == "sqlite":
        return Member(name, replace(target, database=str(folder / target.database)), location)
    files = {
        key: value for key, value in target.options.items() if key in _FILE_OPTIONS and value not in ("", "system")
    }
    options = {**target.options, **{key: str(folder / value) for key, value in files.items()}}
    return Member(name, replace(target, options=options), location)


def _file(node: "Node", key: str, folder: Path) -> Path:
    path = folder / os.path.expanduser(node.value.strip())  # noqa: PTH111 - Path raises for an unknown user
    if not os.path.exists(path) or os.path.isdir(path):  # noqa: PTH110, PTH112 - Path raises on a very long name
        start = "" if Path(node.value.strip()).is_absolute() else f". A relative path starts from {folder.absolute()}"
        raise node.error(f"{key} names no file that exists{start}")
    return path


def _with_password_file(target: Target, node: "Node", folder: Path) -> Target:
    if target.backend == "sqlite":
        raise node.error("a SQLite file has no password: take password_file out")
    if has_password(target):
        raise node.error("the URL gives a password too: keep either that or password_file")
    return replace(target, options={**target.options, "password_file": str(_file(node, "password_file", folder))})


def _patterns(node: "Node", target: Target) -> Iterator[str]:
    backend = get_backend(target.backend)
    if not backend.default_namespace:
        raise node.error(f"schemas picks among PostgreSQL's schemas, and this is {backend.title}: list each database")
    if not target.database:
        raise node.error("no database is named to hold these schemas: end the URL with /NAME")
    for each in node.children if node.kind == "list" else [node]:
        yield _text(each, "schemas")

"""From the file to the stores that its `persistence` names."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tschema.backends import get_backend
from tschema.backends.base.client.target import Target
from tschema.backends.identity import is_same_store
from tschema.config.nodes import parse_yaml, suggest
from tschema.errors import FileError
from tschema.files import SETTINGS_LIMIT, FilePath, decode, read_bytes
from tschema.temporal.bundle import stores
from tschema.temporal.server_config.nosql import cassandra_target, elasticsearch_target, index_name
from tschema.temporal.server_config.settings import NO_TEMPLATE, Setting
from tschema.temporal.server_config.sql import sql_target
from tschema.temporal.server_config.template import render

_ROLES = {"defaultStore": "temporal", "visibilityStore": "visibility", "secondaryVisibilityStore": "visibility"}
_READERS = {"sql": sql_target, "cassandra": cassandra_target, "elasticsearch": elasticsearch_target}
_CUSTOM = "customDatastore"


@dataclass(frozen=True)
class ConfiguredStore:
    """One database that the server uses."""

    #: Its key under `datastores`; with `-secondary` after it for `indices.secondary_visibility`.
    name: str
    #: `temporal` or `visibility`, as `--store` takes it.
    store: str
    target: Target
    #: It is a SQLite file that the server uses for visibility as well.
    holds_both: bool = False


def read_server_config(path: FilePath) -> list[ConfiguredStore]:
    """Returns each database that the file names, once, and the temporal store first. `-` is standard input.

    It connects to nothing and runs no command. A mistake raises a FileError that has its line and no secret.
    """
    persistence = _document(os.fspath(path))["persistence"]
    found: list[ConfiguredStore] = []
    for reference, store in _stores(persistence):
        first = next((each for each in found if is_same_store(each.target, store.target)), None)
        if first is None:
            found.append(store)
        elif first.store != store.store:
            if not get_backend(store.target.backend).embedded:
                raise reference.error(
                    f"both stores are in {store.target}, which can record the version of only one: "
                    "give visibility a database of its own"
                )
            found[found.index(first)] = replace(first, holds_both=True)
    return found


def _document(path: str) -> Setting:
    file = "standard input" if path == "-" else path
    source = render(decode(read_bytes(path, SETTINGS_LIMIT), file), file)
    try:
        node = parse_yaml(source.text, file, has_secrets=True)
    except FileError as error:
        line = error.line or 1
        has_braces = not source.is_template and "{{" in "".join(source.text.split("\n")[max(line - 2, 0) : line])
        raise FileError(error.problem + (f"; {NO_TEMPLATE}" if has_braces else ""), file, source.origin(line)) from None
    document = Setting(node, "the configuration of Temporal's server", node.line, source)
    if not document["persistence"]:
        is_wrapped = document["kind"] or document["server"]
        advice = "give the file inside the ConfigMap that the chart makes" if is_wrapped else "give the server's file"
        raise document.error(f"there is no persistence at the top of this file, so it names no database: {advice}")
    return document


def _stores(persistence: Setting) -> Iterator[tuple[Setting, ConfiguredStore]]:
    """Yields each store with the setting that asks for it."""
    persistence["defaultStore"].required()
    if old := persistence["advancedVisibilityStore"]:
        old.warn(f"{old.key} is passed over, as it is by Temporal 1.31: that store belongs in visibilityStore")
    if not persistence["visibilityStore"]:
        persistence["visibilityStore"].warn("visibilityStore is missing, and Temporal does not start without it")
    for role, store in _ROLES.items():
        if not (reference := persistence[role]):
            continue
        settings = _datastore(reference, persistence["datastores"])
        target = _READERS[settings.key](settings)
        if all(each.name != store for each in stores(target.backend)):
            raise reference.error(f"{get_backend(target.backend).title} cannot hold Temporal's {store} store")
        yield reference, ConfiguredStore(reference.text(), store, target)
        if settings.key == "elasticsearch" and (index := settings["indices"]["secondary_visibility"]):
            if persistence["secondaryVisibilityStore"]:
                raise index.error(f"Temporal takes either {index.key} or secondaryVisibilityStore: keep one")
            second = replace(target, database=index_name(index))
            yield index, ConfiguredStore(f"{reference.text()}-secondary", store, second)


def _datastore(reference: Setting, datastores: Setting) -> Setting:
    """Returns the `sql`, `cassandra` or `elasticsearch` of the entry that `reference` names."""
    if not (entries := datastores.entries()):
        raise datastores.error("datastores is missing")
    if (entry := entries.get(reference.text())) is None:
        raise reference.error(f"{reference.key} names no entry of datastores: {suggest(reference.text(), entries)}")
    kinds = [entry[kind] for kind in (*_READERS, _CUSTOM) if entry[kind]]
    if len(kinds) != 1:
        raise entry.error(f"the datastore {entry.key} must have exactly one of {', '.join(_READERS)}")
    if kinds[0].key == _CUSTOM:
        raise kinds[0].error(
            f"{entry.key} is a {_CUSTOM}, whose schema only its own plugin knows: name each other store with --url"
        )
    return kinds[0]

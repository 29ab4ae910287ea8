"""Finds the directories of versions that a source's schema comes from."""

from collections.abc import Sequence
from dataclasses import replace

from tschema.backends import get_backend
from tschema.layouts.versioned import SchemaDirectory
from tschema.model.records import Ledger
from tschema.reporting.history import Lineage
from tschema.sources.argument import Argument
from tschema.sources.load import Source
from tschema.temporal.bundle import Store, stores, stores_held
from tschema.temporal.settings import BUNDLED_NAME


def find_lineages(source: Source, arguments: Sequence[Argument], given: SchemaDirectory | None) -> list[Lineage]:
    """`given`, else those among the arguments, else the bundled ones if the tables are Temporal's."""
    held = stores_of(source)
    recorded = source.record.version if isinstance(source.record, Ledger) else None
    if given:
        found = [Lineage(given, recorded, _store_behind(given, held))]
    else:
        found = [lineage for argument in arguments for lineage in _named(argument, held)]
    if not found:
        # A database has one record, which is that of its main store.
        found = [Lineage(store.directory, recorded if store is held[0] else None, store) for store in held]
    if len(found) < 2:
        return found
    names = [one.store.name if one.store else one.directory.root.resolve().name for one in found]
    if len(set(names)) < len(names):
        names = [f"{name} {number}" for number, name in enumerate(names, 1)]
    return [replace(one, name=name) for one, name in zip(found, names, strict=True)]


def stores_of(source: Source) -> list[Store]:
    """The bundled stores whose tables the source has."""
    if BUNDLED_NAME not in source.config.files:
        return []
    dialect = source.schema.dialect
    # An index goes by whatever name it was given, so its fields alone have shown that it is Temporal's.
    return stores_held(dialect, source.schema.tables) if get_backend(dialect).has_statements else stores(dialect)


def _named(argument: Argument, held: Sequence[Store]) -> list[Lineage]:
    if directory := argument.directory:
        return [Lineage(directory, argument.version or directory.latest, _store_behind(directory, held))]
    return [Lineage(store.directory, argument.version or store.directory.latest, store) for store in argument.stores]


def _store_behind(directory: SchemaDirectory, held: Sequence[Store]) -> Store | None:
    """The store that a directory is a copy of, as in a checkout of Temporal."""
    name = directory.root.resolve().name
    return next((store for store in held if len(held) == 1 or store.name == name), None)

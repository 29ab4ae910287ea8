"""Finds the directories of versions that a source's schema comes from."""

from collections.abc import Sequence
from dataclasses import replace

from tschema.layouts.versioned import SchemaDirectory
from tschema.model.records import Ledger
from tschema.reporting.history import Lineage
from tschema.sources.argument import Argument
from tschema.sources.load import Source
from tschema.temporal.bundle import Store
from tschema.temporal.stores import store_among, stores_to_report


def find_lineages(source: Source, arguments: Sequence[Argument], given: SchemaDirectory | None) -> list[Lineage]:
    """`given`, else those among the arguments, else the bundled ones if the tables are Temporal's."""
    held = stores_to_report(source)
    recorded = source.record.version if isinstance(source.record, Ledger) else None
    if given:
        found = [Lineage(given, recorded, store_among(held, given))]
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


def _named(argument: Argument, held: Sequence[Store]) -> list[Lineage]:
    if directory := argument.directory:
        return [Lineage(directory, argument.version or directory.latest, store_among(held, directory))]
    return [Lineage(store.directory, argument.version or store.directory.latest, store) for store in argument.stores]

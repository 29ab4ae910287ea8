"""`diff`: how one schema departs from another."""

import os
from collections.abc import Sequence
from dataclasses import replace

from tschema.api.common import as_names, as_target
from tschema.backends import get_backend
from tschema.backends.target import Target
from tschema.drift.compare import Comparison, Note
from tschema.drift.formats.wording import sample
from tschema.drift.ignore import ignore as hide
from tschema.drift.outcome import DiffNote, DiffResult, drift_of
from tschema.drift.shapes import compare_allowing_shapes
from tschema.drift.sides import Reader
from tschema.errors import TschemaError
from tschema.model.records import Ledger
from tschema.model.version import Version
from tschema.sources.argument import Argument, classify
from tschema.sources.directory import SchemaDirectory
from tschema.sources.load import Named, Source, require_namespaces, user_config
from tschema.sources.namespaces import namespaces_of

__all__ = ["DiffResult", "diff"]


def diff(
    expected: Named | None = None,
    actual: Named | None = None,
    *,
    url: str | Target | None = None,
    schema_dir: str | os.PathLike[str] | None = None,
    store: str | None = None,
    dialect: str | None = None,
    schemas: Sequence[str] = (),
    config: str | os.PathLike[str] | None = None,
    ignore: Sequence[str] = (),
    column_order: bool = False,
) -> DiffResult:
    """Compares two sources. It only reads, and needs no scratch database.

    With no `actual`, that is the database at `url`. With no `expected`, that is the version which the database records,
    from `schema_dir` or the bundled schema. Between two backends it checks parity with Temporal's Cassandra schema.
    """
    found = _actual_side(actual, url)
    if expected is not None and schema_dir is not None:
        raise TschemaError("-d and a source both name the expected schema: give only one")
    directory = None if schema_dir is None else SchemaDirectory(os.fspath(schema_dir))
    wanted = None if expected is None else classify(expected)
    beside = [Argument(str(directory.path), directory=directory)] if directory else [wanted or found, found]
    reader = Reader(user_config(config, beside), dialect, as_names(schemas), store)
    if wanted is None and found.target is None:
        raise TschemaError(f"{found.text} is not a database, so it records no version: name the expected schema too")
    return _judge(*reader.sides(wanted, found, directory), reader, as_names(ignore), column_order)


def _actual_side(actual: Named | None, url: str | Target | None) -> Argument:
    if actual is not None:
        return classify(actual)
    if url is None:
        raise TschemaError(
            "there is no database to check: pass --url URL or set TSCHEMA_URL. Or name two sources, the expected first"
        )
    return classify(as_target(url))


def _judge(expected: Source, actual: Source, reader: Reader, patterns: Sequence[str], column_order: bool) -> DiffResult:
    if expected.schema.dialect == actual.schema.dialect:
        undeclared = [name for name in reader.namespaces if name not in namespaces_of(expected.schema)]
        require_namespaces(actual, undeclared)
        version = _version_of(expected)
        comparison = compare_allowing_shapes(expected.schema, actual.schema, version, column_order=column_order)
    else:
        from tschema.drift.across import compare_across

        comparison, expected, actual = compare_across(expected, actual)
    config = reader.config.for_schema(expected.schema)
    comparison, hidden = hide(comparison, [*config.ignore, *patterns])
    comparison = replace(comparison, notes=(*_version_notes(comparison, expected, actual), *comparison.notes))
    return DiffResult(
        expected=expected.label,
        actual=actual.label,
        differences=tuple(drift_of(difference, comparison) for difference in comparison.differences),
        unchecked=comparison.unchecked,
        notes=tuple(
            DiffNote(n.message, drift_of(n.difference, comparison) if n.difference else None) for n in comparison.notes
        ),
        # A pattern of the configuration may be there for another command, so one that hid nothing is not news.
        ignored={pattern: count for pattern, count in hidden.items() if count or pattern in patterns},
        config_files=config.files,
        errors=tuple(_errors(comparison, expected, actual)),
        _comparison=comparison,
    )


def _version_of(source: Source) -> Version | None:
    if isinstance(source.record, Ledger):
        return source.record.version
    return source.version or (source.stores[0].directory.latest if source.stores else None)


def _version_notes(comparison: Comparison, expected: Source, actual: Source) -> list[Note]:
    """A database that is only behind looks like drift, when it is held against a later version."""
    record = actual.record
    if not (comparison.differences and isinstance(record, Ledger) and expected.schema.dialect == actual.schema.dialect):
        return []
    if record.progress:
        return [Note(f"the database is part-way through the upgrade to {record.progress.version}")]
    version = _version_of(expected)
    if not (version and record.version) or version == record.version:
        return []
    if expected.targets:
        return [Note(f"the two databases are at different versions, {version} and {record.version}")]
    command = "`tschema diff` with no source" if expected.stores else "`tschema diff -d DIR`"
    return [Note(f"the database is at version {record.version}, not {version}: {command} expects only that one")]


def _errors(comparison: Comparison, expected: Source, actual: Source) -> list[str]:
    """What leaves so much unread that the diff must not pass."""
    errors = [f"{entry.location}: {entry.reason}" for entry in comparison.unchecked if entry.kind == "file"]
    unread: dict[str, list[str]] = {}
    for entry in comparison.unchecked:
        table = entry.table or ""
        is_declared = entry.kind == "table" and table in expected.schema.tables
        if (
            is_declared
            and actual.schema.live
            and (table not in actual.schema.tables or entry in actual.schema.unchecked)
        ):
            unread.setdefault(entry.reason, []).append(table)
    errors += [f"{sample(tables)} could not be read: {reason}" for reason, tables in unread.items()]
    for side in (expected, actual):
        if not side.schema.tables and not errors and any(entry.unparsable for entry in side.schema.unchecked):
            title = get_backend(side.schema.dialect).title
            errors.append(f"no table in {side.label} could be read: check that it is {title}, or pass --dialect")
    return errors

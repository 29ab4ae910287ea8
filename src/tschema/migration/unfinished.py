"""An upgrade that a run began and did not finish: what it has changed, and giving it up if that is nothing."""

import shlex
from dataclasses import replace

from tschema.backends.base.client.session import Session
from tschema.errors import MissingParserError, TschemaError
from tschema.migration.request import Request
from tschema.migration.selection import SelectedSchema
from tschema.model.records import Progress
from tschema.model.version import ZERO, Version
from tschema.plan.steps import Stage
from tschema.plan.stored import MERGED_PLAN, stored_stage
from tschema.sources.database import OpenDatabase

_MOST_LISTED = 10


def has_changed_nothing(database: OpenDatabase, selected: SelectedSchema, request: Request) -> bool:
    return _changes(database, selected, request) == []


def require_unchanged(database: OpenDatabase, selected: SelectedSchema, request: Request, refusal: str) -> bool:
    """Raises, with `refusal`, if it has changed anything. False if its statements are needed to be sure of that."""
    changes = _changes(database, selected, request)
    if not changes:
        return changes is not None
    lines = [f"{refusal}: the upgrade to {_progress(database).version} was begun, and part of it has run or may have"]
    lines += [f"  {change}" for change in changes[:_MOST_LISTED]]
    lines += [f"  and {len(changes) - _MOST_LISTED} more"] if len(changes) > _MOST_LISTED else []
    lines.append(f"That is left as it is. To finish it, {_finishing(database, selected)}")
    lines.append("To give it up, undo that by hand, then run `tschema migrate --abandon`.")
    raise TschemaError(
        "\n".join([*lines, "Add --in-doubt retry to vouch for what the schema cannot show, such as rows"])
    )


def give_up(database: OpenDatabase, session: Session | None) -> None:
    """With no session, as in a dry run, the record is only put out of mind."""
    if session:
        with session.together():
            database.records.clear_state(MERGED_PLAN)
            database.records.clear_progress()
    state = {name: value for name, value in database.ledger.state.items() if name != MERGED_PLAN}
    database.ledger = replace(database.ledger, progress=None, state=state)


def _progress(database: OpenDatabase) -> Progress:
    assert database.ledger.progress
    return database.ledger.progress


def _changes(database: OpenDatabase, selected: SelectedSchema, request: Request) -> list[str] | None:
    """None if the schema is as it was, but the statement that was in flight is not known."""
    from tschema.migration.analysis import changes_by, drift_from_files

    progress, start = _progress(database), database.ledger.version or ZERO
    sent = progress.done + progress.in_doubt
    if not sent:
        return []
    counted = f"the first {sent} of its {progress.total} statements"
    try:
        if stage := _begun_stage(database, selected):
            return changes_by(database, start, stage, selected.directory, request)
        drift = drift_from_files(database, start, selected.directory, request)
    except MissingParserError:
        return [counted]
    return [counted, *drift] if progress.done or drift else None


def _begun_stage(database: OpenDatabase, selected: SelectedSchema) -> Stage | None:
    from tschema.plan.resume import recorded_as_done

    if stored := stored_stage(database.ledger):
        return stored.stage
    progress = _progress(database)
    version = Version.try_parse(progress.version)
    if version is None or version not in selected.directory.folders:
        return None
    stage = Stage.of(selected.directory.load(version, database.backend.name))
    return None if progress.is_adrift(recorded_as_done(progress, stage), len(stage.steps)) else stage


def _finishing(database: OpenDatabase, selected: SelectedSchema) -> str:
    version = Version.try_parse(_progress(database).version)
    if version is None:
        return "run the same `setup-schema` again"
    command = f"tschema migrate --url {shlex.quote(str(database.target))} -v {version}"
    if version in selected.directory.folders and not selected.bundled:
        return f"run `{command} -d {shlex.quote(str(selected.directory.root))}`"
    if selected.store and version in selected.store.directory.folders:
        return f"run `{command} --store {selected.store.name}`"
    return f"run `{command} -d DIR`, with files that hold {version}"

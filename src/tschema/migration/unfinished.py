"""An upgrade that a run began and did not finish: what it has changed, and giving it up if that is nothing."""

import shlex
from dataclasses import replace

from tschema.backends.base.client.session import Session
from tschema.errors import MissingParserError, TschemaError
from tschema.migration.choice import Choice
from tschema.migration.request import Request
from tschema.migration.site import Site
from tschema.model.records import Progress
from tschema.model.version import ZERO, Version
from tschema.plan.steps import Stage
from tschema.plan.stored import MERGED_PLAN, stored_stage

_MOST_LISTED = 10


def has_changed_nothing(site: Site, choice: Choice, request: Request) -> bool:
    return _changes(site, choice, request) == []


def require_unchanged(site: Site, choice: Choice, request: Request, refusal: str) -> bool:
    """Raises, with `refusal`, if it has changed anything. False if its statements are needed to be sure of that."""
    changes = _changes(site, choice, request)
    if not changes:
        return changes is not None
    lines = [f"{refusal}: the upgrade to {_progress(site).version} was begun, and part of it has run or may have"]
    lines += [f"  {change}" for change in changes[:_MOST_LISTED]]
    lines += [f"  and {len(changes) - _MOST_LISTED} more"] if len(changes) > _MOST_LISTED else []
    lines.append(f"Nothing was changed now. To finish it, {_finishing(site, choice)}")
    raise TschemaError("\n".join([*lines, "To give it up, undo that by hand, then run `tschema migrate --abandon`"]))


def give_up(site: Site, session: Session | None) -> None:
    """With no session, as in a dry run, the record is only put out of mind."""
    if session:
        with session.together():
            site.records.clear_state(MERGED_PLAN)
            site.records.clear_progress()
    state = {name: value for name, value in site.ledger.state.items() if name != MERGED_PLAN}
    site.ledger = replace(site.ledger, progress=None, state=state)


def _progress(site: Site) -> Progress:
    assert site.ledger.progress
    return site.ledger.progress


def _changes(site: Site, choice: Choice, request: Request) -> list[str] | None:
    """None if the schema is as it was, but the statement that was in flight is not known."""
    from tschema.migration.analysis import changes_by, drift_from_files

    progress, start = _progress(site), site.ledger.version or ZERO
    sent = progress.done + progress.in_doubt
    if not sent:
        return []
    counted = f"the first {sent} of its {progress.total} statements"
    try:
        if stage := _begun_stage(site, choice):
            return changes_by(site, start, stage, choice.directory, request)
        drift = drift_from_files(site, start, choice.directory, request)
    except MissingParserError:
        return [counted]
    return [counted, *drift] if progress.done or drift else None


def _begun_stage(site: Site, choice: Choice) -> Stage | None:
    from tschema.plan.resume import is_trusted

    if stored := stored_stage(site.ledger):
        return stored.stage
    progress = _progress(site)
    version = Version.try_parse(progress.version)
    if version is None or version not in choice.directory.folders:
        return None
    stage = Stage.of(choice.directory.load(version, site.backend.name))
    return (
        stage
        if is_trusted(progress, stage) and not (progress.in_doubt and progress.total != len(stage.steps))
        else None
    )


def _finishing(site: Site, choice: Choice) -> str:
    version = Version.try_parse(_progress(site).version)
    if version is None:
        return "run the same `setup-schema` again"
    command = f"tschema migrate --url {shlex.quote(str(site.target))} -v {version}"
    if version in choice.directory.folders and not choice.bundled:
        return f"run `{command} -d {shlex.quote(str(choice.directory.root))}`"
    if choice.store and version in choice.store.directory.folders:
        return f"run `{command} --store {choice.store.name}`"
    return f"run `{command} -d DIR`, with files that hold {version}"

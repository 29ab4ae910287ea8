"""`migrate`, `update-schema`, `setup-schema` and `adopt`."""

import threading
import time
from dataclasses import replace
from pathlib import Path
from typing import Literal

from tschema.api.common import as_target, is_index
from tschema.backends.base.client.session import Limits, system_user
from tschema.backends.base.client.target import Target
from tschema.errors import TschemaError, UsageError
from tschema.migration.request import Request
from tschema.migration.results import AdoptResult, MigrateResult
from tschema.model.cancelling import cancellable
from tschema.model.events import Listener, listening
from tschema.plan.digest import parse_digests


def migrate(
    url: str | Target,
    *,
    schema_dir: str | Path | None = None,
    store: str | None = None,
    version: str | None = None,
    release: str | None = None,
    dry_run: bool = False,
    merge: bool = True,
    online: bool | None = None,
    expect_plan: str | None = None,
    abandon: bool = False,
    replication: str | None = None,
    in_doubt: Literal["skip", "retry"] | None = None,
    skip_checks: bool = False,
    config: str | Path | None = None,
    limits: Limits | None = None,
    on_event: Listener | None = None,
    cancel: threading.Event | None = None,
) -> MigrateResult:
    """Creates the database if it is absent, sets it up, and applies each pending version. It is safe to repeat.

    `online` is True to copy each table that would be blocked, or refuse, and False to run every statement as written.
    `expect_plan` is a dry run's `digest`, or several with commas: any other plan is refused, with nothing written.
    With `abandon` it applies nothing, and gives up an unfinished upgrade that has changed nothing.
    """
    request = Request(
        schema_dir=schema_dir, store=store, version=version, release=release, dry_run=dry_run, merge=merge,
        replication=replication, in_doubt=in_doubt, skip_checks=skip_checks, config=config, limits=limits or Limits(),
        abandon=abandon, online=online, expected=_expected(expect_plan),
    )  # fmt: skip
    target = as_target(url)
    with listening(on_event, str(target)), cancellable(cancel):
        return _upgrade(target, request, sets_up=True)


def update_schema(
    url: str | Target,
    *,
    schema_dir: str | Path | None = None,
    schema_name: str | None = None,
    store: str | None = None,
    version: str | None = None,
    release: str | None = None,
    dry_run: bool = False,
    merge: bool = False,
    online: bool = False,
    expect_plan: str | None = None,
    in_doubt: Literal["skip", "retry"] | None = None,
    skip_checks: bool = False,
    config: str | Path | None = None,
    limits: Limits | None = None,
    on_event: Listener | None = None,
    cancel: threading.Event | None = None,
) -> MigrateResult:
    """Applies the pending versions to a database that has been set up, as Temporal's tools do."""
    request = Request(
        schema_dir=schema_dir, schema_name=schema_name, store=store, version=version, release=release, dry_run=dry_run,
        merge=merge, in_doubt=in_doubt, skip_checks=skip_checks, config=config, limits=limits or Limits(),
        online=online, expected=_expected(expect_plan),
    )  # fmt: skip
    target = as_target(url)
    with listening(on_event, str(target)), cancellable(cancel):
        return _upgrade(target, request, sets_up=False)


def _expected(digests: str | None) -> frozenset[str]:
    return frozenset() if digests is None else parse_digests(digests)


def _upgrade(target: Target, request: Request, *, sets_up: bool) -> MigrateResult:
    if request.abandon and request.expected:
        raise UsageError("--abandon runs no plan: leave out --expect-plan, or unset TSCHEMA_EXPECT_PLAN")
    start = time.monotonic()
    result = _run(target, request, sets_up)
    if request.dry_run and result.plan.stages:
        from tschema.api.obstacles import drift_obstacles
        from tschema.migration.obstacles import announce

        result = replace(result, obstacles=(*result.obstacles, *drift_obstacles(target, request, result)))
        announce(result.obstacles)
    return _timed(result, target, start)


def _timed(result: MigrateResult, target: Target, start: float) -> MigrateResult:
    result = replace(result, user=result.user or target.user or system_user())
    if result.dry_run:
        return result
    return replace(result, seconds=round(time.monotonic() - start, 3), blocked_seconds=result.blocked_seconds or 0.0)


def _run(target: Target, request: Request, sets_up: bool) -> MigrateResult:
    if is_index(target, request.store or request.schema_name):
        from tschema.migration import index

        if request.abandon:
            raise TschemaError("an index keeps no record of an unfinished upgrade, so there is nothing to abandon")
        run = index.migrate if sets_up else index.update_schema
        return run(
            target,
            schema_dir=request.schema_dir,
            version=request.version,
            release=request.release,
            dry_run=request.dry_run,
            expected=request.expected,
        )
    from tschema.migration import upgrade

    return upgrade.migrate(target, request) if sets_up else upgrade.update_schema(target, request)


def setup_schema(
    url: str | Target,
    *,
    version: str | None = None,
    schema_file: str | Path | None = None,
    schema_name: str | None = None,
    disable_versioning: bool = False,
    overwrite: bool = False,
    skip_cluster_settings: bool = False,
    dry_run: bool = False,
    in_doubt: Literal["skip", "retry"] | None = None,
    skip_checks: bool = False,
    limits: Limits | None = None,
    on_event: Listener | None = None,
    cancel: threading.Event | None = None,
) -> MigrateResult:
    """Creates the version tables and records `version`, after running a whole schema file if one is given.

    `overwrite` first drops every table, without asking. On Elasticsearch it puts the cluster settings and the template.
    """
    target, start = as_target(url), time.monotonic()
    with listening(on_event, str(target)), cancellable(cancel):
        if is_index(target, schema_name):
            from tschema.migration import index

            if version or schema_file or overwrite:
                raise UsageError("on Elasticsearch, setup-schema takes no version, file or overwrite: use `migrate`")
            result = index.setup_schema(target, skip_cluster_settings=skip_cluster_settings, dry_run=dry_run)
            return _timed(result, target, start)
        from tschema.migration import setup

        request = Request(
            schema_name=schema_name,
            version=version,
            dry_run=dry_run,
            in_doubt=in_doubt,
            skip_checks=skip_checks,
            limits=limits or Limits(),
        )
        return _timed(
            setup.setup_schema(target, request, schema_file, not disable_versioning, overwrite), target, start
        )


def adopt(
    url: str | Target,
    *,
    schema_dir: str | Path | None = None,
    store: str | None = None,
    version: str | None = None,
    dry_run: bool = False,
    config: str | Path | None = None,
    limits: Limits | None = None,
    on_event: Listener | None = None,
    cancel: threading.Event | None = None,
) -> AdoptResult:
    """Finds the version whose schema the database has, and records it. With no match it raises and writes nothing."""
    from tschema.migration.adopt import adopt as run

    target = as_target(url)
    if is_index(target, store):
        raise TschemaError("an index records no version, so there is nothing to adopt: `tschema status` infers it")
    request = Request(
        schema_dir=schema_dir, store=store, version=version, dry_run=dry_run, config=config, limits=limits or Limits()
    )
    with listening(on_event, str(target)), cancellable(cancel):
        return run(target, request)

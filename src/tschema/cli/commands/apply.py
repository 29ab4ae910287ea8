"""`migrate`, `update-schema`, `setup-schema` and `adopt`."""

from typing import Annotated

import typer

from tschema.cli.options import (
    ConfigFile,
    Format,
    ReleaseName,
    SchemaDir,
    StoreName,
    TargetVersion,
    TextOrJson,
    Url,
    target_of,
)
from tschema.cli.output import printable, show, show_json
from tschema.cli.plans import show_result
from tschema.cli.progress import show_progress
from tschema.cli.run_options import (
    DryRun,
    InDoubt,
    LockRetries,
    LockTimeout,
    Merge,
    SchemaName,
    SkipChecks,
    StatementTimeout,
    WaitTimeout,
    doubt_of,
    limits_of,
    release_of,
)


def migrate(
    context: typer.Context,
    url: Url = None,
    schema_dir: SchemaDir = None,
    store: StoreName = None,
    version: TargetVersion = None,
    release: ReleaseName = None,
    dry_run: DryRun = False,
    merge: Merge = True,
    replication: Annotated[
        str | None,
        typer.Option(
            "--replication-factor",
            metavar="N|DC:N,...",
            envvar="TSCHEMA_REPLICATION_FACTOR",
            help="For a keyspace that has to be created.",
        ),
    ] = None,
    lock_timeout: LockTimeout = "5s",
    lock_retries: LockRetries = 3,
    wait_timeout: WaitTimeout = "15m",
    statement_timeout: StatementTimeout = None,
    in_doubt: InDoubt = None,
    skip_checks: SkipChecks = False,
    config: ConfigFile = None,
    output: Format = TextOrJson.text,
) -> None:
    """Create, set up or upgrade a database. It is safe to run on every deploy.

    After a kill or a failure, the same command carries on. A server's database that Temporal already uses is upgraded
    from the bundled schema only to a --release or --version that you name.

    \b
    Example:
      tschema migrate --url sqlite:dev.db --release 1.31
    """
    from tschema.api import apply

    with show_progress():
        result = apply.migrate(
            target_of(context, url),
            schema_dir=schema_dir,
            store=store,
            version=version,
            release=release_of(context, version, release),
            dry_run=dry_run,
            merge=merge,
            replication=replication,
            in_doubt=doubt_of(in_doubt),
            skip_checks=skip_checks,
            config=config,
            limits=limits_of(lock_timeout, lock_retries, wait_timeout, statement_timeout),
        )
    show_result(result, output)


def update_schema(
    context: typer.Context,
    url: Url = None,
    schema_dir: SchemaDir = None,
    schema_name: SchemaName = None,
    store: StoreName = None,
    version: TargetVersion = None,
    release: ReleaseName = None,
    dry_run: DryRun = False,
    merge: Merge = False,
    lock_timeout: LockTimeout = "5s",
    lock_retries: LockRetries = 3,
    wait_timeout: WaitTimeout = "15m",
    statement_timeout: StatementTimeout = None,
    in_doubt: InDoubt = None,
    skip_checks: SkipChecks = False,
    config: ConfigFile = None,
    output: Format = TextOrJson.text,
) -> None:
    """Apply pending versions to a database that is set up, as Temporal's tools do.

    \b
    Example:
      tschema update-schema --url sqlite:dev.db --schema-name sqlite/v3/temporal
    """
    from tschema.api import apply

    with show_progress():
        result = apply.update_schema(
            target_of(context, url),
            schema_dir=schema_dir,
            schema_name=schema_name,
            store=store,
            version=version,
            release=release_of(context, version, release),
            dry_run=dry_run,
            merge=merge,
            in_doubt=doubt_of(in_doubt),
            skip_checks=skip_checks,
            config=config,
            limits=limits_of(lock_timeout, lock_retries, wait_timeout, statement_timeout),
        )
    show_result(result, output)


def setup_schema(
    context: typer.Context,
    url: Url = None,
    version: Annotated[
        str | None,
        typer.Option("--version", "-v", metavar="VERSION", help="The version to record; 0.0 for a new start."),
    ] = None,
    schema_file: Annotated[
        str | None, typer.Option("--schema-file", "-f", metavar="FILE", help="A whole schema to run first.")
    ] = None,
    schema_name: SchemaName = None,
    disable_versioning: Annotated[
        bool, typer.Option("--disable-versioning", "-d", help="Run the schema, and make no version tables.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", "-o", help="First drop every table, unasked.")] = False,
    skip_cluster_settings: Annotated[
        bool,
        typer.Option(
            "--skip-cluster-settings",
            envvar="TSCHEMA_SKIP_CLUSTER_SETTINGS",
            help="Elasticsearch: put only the template.",
        ),
    ] = False,
    dry_run: DryRun = False,
    lock_timeout: LockTimeout = "5s",
    lock_retries: LockRetries = 3,
    wait_timeout: WaitTimeout = "15m",
    statement_timeout: StatementTimeout = None,
    in_doubt: InDoubt = None,
    skip_checks: SkipChecks = False,
    output: Format = TextOrJson.text,
) -> None:
    """Create the version tables and record a version, as Temporal's tools do.

    It never lowers a recorded version. On Elasticsearch it puts Temporal's cluster settings and index template.

    \b
    Example:
      tschema setup-schema --url sqlite:dev.db --version 0.0
    """
    from tschema.api import apply

    with show_progress():
        result = apply.setup_schema(
            target_of(context, url),
            version=version,
            schema_file=schema_file,
            schema_name=schema_name,
            disable_versioning=disable_versioning,
            overwrite=overwrite,
            skip_cluster_settings=skip_cluster_settings,
            dry_run=dry_run,
            in_doubt=doubt_of(in_doubt),
            skip_checks=skip_checks,
            limits=limits_of(lock_timeout, lock_retries, wait_timeout, statement_timeout),
        )
    show_result(result, output)


def adopt(
    context: typer.Context,
    url: Url = None,
    schema_dir: SchemaDir = None,
    store: StoreName = None,
    version: Annotated[
        str | None, typer.Option("--version", "-v", metavar="VERSION", help="Try only this version.")
    ] = None,
    dry_run: DryRun = False,
    wait_timeout: WaitTimeout = "15m",
    config: ConfigFile = None,
    output: Format = TextOrJson.text,
) -> None:
    """Work out a database's version from its schema, and record it.

    It is for a database that was renamed, restored, or built from a full schema file. It writes only to the version
    tables, and only if a version matches.

    \b
    Example:
      tschema adopt --url sqlite:dev.db --dry-run
    """
    from tschema.api import apply

    with show_progress():
        result = apply.adopt(
            target_of(context, url),
            schema_dir=schema_dir,
            store=store,
            version=version,
            dry_run=dry_run,
            config=config,
            limits=limits_of("5s", 0, wait_timeout, None),
        )
    if output == TextOrJson.json:
        show_json(result.to_json())
        return
    for line in result.evidence:
        show(printable(line))
    if not result.recorded:
        show(f"{result.target} has version {result.version} on record already.")
    else:
        instead = f", in place of {result.previous}" if result.previous else ""
        show(f"{'Would record' if dry_run else 'Recorded'} version {result.version} for {result.target}{instead}.")

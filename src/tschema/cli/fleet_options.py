"""The options that name several databases, and the fleet that they add up to."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from tschema.cli.groups import Group, Keywords
from tschema.cli.options import Globals, given_url, path_option, with_password
from tschema.errors import UsageError

if TYPE_CHECKING:
    from tschema.fleet.member import Member

Canary = Annotated[
    int,
    typer.Option(
        "--canary",
        metavar="N",
        min=0,
        envvar="TSCHEMA_CANARY",
        help="With --targets: how many to upgrade one by one, before the rest.",
    ),
]
AllowDrift = Annotated[
    bool,
    typer.Option(
        "--allow-drift",
        envvar="TSCHEMA_ALLOW_DRIFT",
        help="With --targets or --temporal-config: go on although a database has drifted.",
    ),
]
_SOURCES = {"targets": "--targets", "temporal_config": "--temporal-config"}
_ONLY_FOR_A_FLEET = {"parallel": "--parallel", "canary": "--canary", "allow_drift": "--allow-drift"}


def _fleet_options(
    targets: Annotated[
        str | None,
        path_option(
            "--targets",
            metavar="FILE",
            envvar="TSCHEMA_TARGETS",
            help="Act on every database that this file lists, in place of --url.",
        ),
    ] = None,
    temporal_config: Annotated[
        str | None,
        path_option(
            "--temporal-config",
            metavar="FILE",
            envvar="TSCHEMA_TEMPORAL_CONFIG",
            help="Act on every store that a Temporal server's configuration names; - is standard input.",
        ),
    ] = None,
    parallel: Annotated[
        int | None,
        typer.Option(
            "--parallel",
            metavar="N",
            min=1,
            envvar="TSCHEMA_PARALLEL",
            help="With --targets: how many at a time. Default: 4 for migrate, else 8.",
        ),
    ] = None,
) -> Keywords:
    return {"targets": targets, "temporal_config": temporal_config, "parallel": parallel}


#: Several databases, in place of the one at --url.
FleetOptions = Annotated[Keywords, Group(_fleet_options)]


def members_of(context: typer.Context, url: str | None, options: Keywords, other: str = "") -> "list[Member] | None":
    """Returns None if one database is meant. `other` is any argument that names one.

    The command line beats the environment. Two variables are refused, since either may name production.
    """
    given = context.ensure_object(Globals)
    single = other or ("--url" if given_url(context, url) is not None or given.target else "")
    named = [name for name in _SOURCES if options[name] is not None]
    typed = [name for name in named if _is_typed(context, name)]
    chosen = typed if typed or single else named
    if len(clashing := [*filter(None, [single]), *map(_SOURCES.__getitem__, chosen)]) > 1:
        raise UsageError(f"{' and '.join(clashing)} each say which databases are meant: give only one")
    if not chosen:
        for name, option in _ONLY_FOR_A_FLEET.items():
            if _is_typed(context, name):
                raise UsageError(f"{option} is for several databases: name them with --targets FILE")
        return None
    return _read(given, chosen[0], options[chosen[0]], is_typed=bool(typed))


def _read(given: Globals, source: str, path: str, is_typed: bool) -> "list[Member]":
    from tschema.cli.progress import show_warnings
    from tschema.fleet.targets import read_cluster, read_targets

    if not is_typed and os.environ.get("TSCHEMA_URL"):
        problem = f"both TSCHEMA_URL and TSCHEMA_{source.upper()} are set: unset one, or pass {_SOURCES[source]}"
        raise UsageError(problem)
    if not path:
        problem = f"{_SOURCES[source]} is empty: if it comes from a variable, check that the variable is set"
        raise UsageError(problem)
    with show_warnings():
        members = read_targets(path) if source == "targets" else read_cluster(path)
    return [replace(each, target=with_password(given, each.target)) if _may_borrow(each) else each for each in members]


def _may_borrow(member: "Member") -> bool:
    """Whether the command's password is for it. A store that logs in with no user has no use for one."""
    from tschema.backends.base.client.secrets import has_password

    return not has_password(member.target) and bool(member.target.user or not member.cluster)


def _is_typed(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"

"""The options of the commands that change a schema. Helm fixes a job's arguments, so each has a variable too."""

import os
import re
from enum import StrEnum
from typing import Annotated, Any

import typer

from tschema.cli.groups import Group, Keywords
from tschema.cli.options import choice_option
from tschema.errors import UsageError

_UNITS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "min": 60, "h": 3600}


class Answer(StrEnum):
    skip = "skip"
    retry = "retry"


def _time(name: str, text: str) -> Any:
    variable = "TSCHEMA_" + name.upper().replace("-", "_")
    return typer.Option(f"--{name}", metavar="TIME", envvar=variable, help=text)


DryRun = Annotated[
    bool, typer.Option("--dry-run", envvar="TSCHEMA_DRY_RUN", help="Show what would be done, and write nothing.")
]
Merge = Annotated[
    bool,
    typer.Option(
        "--merge/--no-merge",
        envvar="TSCHEMA_MERGE",
        help="Merge versions where that saves rewriting a table with rows.",
    ),
]
Online = Annotated[
    bool | None,
    typer.Option(
        "--online/--no-online",
        envvar="TSCHEMA_ONLINE",
        show_default=False,
        help="Let writes go on during every statement, or refuse. --no-online runs each as written.",
    ),
]
ExpectPlan = Annotated[
    str | None,
    typer.Option(
        "--expect-plan",
        metavar="DIGEST",
        envvar="TSCHEMA_EXPECT_PLAN",
        # Typer takes an empty variable for an unset one, which would switch the check off.
        callback=lambda value: os.environ.get("TSCHEMA_EXPECT_PLAN") if value is None else value,
        help="Refuse any plan but the one with this digest, which --dry-run prints, or the rest of that plan.",
    ),
]
MaxDuty = Annotated[
    float,
    typer.Option(
        "--max-duty",
        metavar="PERCENT",
        envvar="TSCHEMA_MAX_DUTY",
        help="For how much of the time an online copy may work.",
    ),
]
SchemaName = Annotated[
    str | None,
    typer.Option("--schema-name", "-s", metavar="NAME", help="A bundled schema, such as postgresql/v12/temporal."),
]
InDoubt = Annotated[
    Answer | None,
    choice_option(
        "--in-doubt",
        Answer,
        envvar="TSCHEMA_IN_DOUBT",
        help="What to do with a data statement that an interrupted run may have run. Default: stop.",
    ),
]
SkipChecks = Annotated[
    bool,
    typer.Option(
        "--skip-checks",
        envvar="TSCHEMA_SKIP_CHECKS",
        help="Go on although the store, the dialect, the rights or an existing object look wrong.",
    ),
]
LockTimeout = Annotated[str, _time("lock-timeout", "How long a statement may wait for a table: 5s, 500ms; 0 for ever.")]
LockRetries = Annotated[
    int,
    typer.Option("--lock-retries", metavar="N", min=0, envvar="TSCHEMA_LOCK_RETRIES", help="Further tries after that."),
]
WaitTimeout = Annotated[str, _time("wait-timeout", "How long to wait for another run to end.")]
NoLock = Annotated[
    bool,
    typer.Option(
        "--no-lock",
        envvar="TSCHEMA_NO_LOCK",
        help="Take no migration lock, where the server refuses it. Start only one run at a time.",
    ),
]
StatementTimeout = Annotated[
    str | None, _time("statement-timeout", "PostgreSQL: how long a statement may run. Default: no limit.")
]


def _run_options(
    dry_run: DryRun = False,
    lock_timeout: LockTimeout = "5s",
    lock_retries: LockRetries = 3,
    wait_timeout: WaitTimeout = "15m",
    statement_timeout: StatementTimeout = None,
    no_lock: NoLock = False,
    max_duty: MaxDuty = 100,
    in_doubt: InDoubt = None,
    skip_checks: SkipChecks = False,
) -> Keywords:
    from tschema.backends.base.client.session import Limits

    limits = Limits(
        seconds("--lock-timeout", lock_timeout),
        lock_retries,
        seconds("--wait-timeout", wait_timeout),
        seconds("--statement-timeout", statement_timeout) if statement_timeout else None,
        no_lock,
        max_duty,
    )
    return {"dry_run": dry_run, "limits": limits, "in_doubt": in_doubt and in_doubt.value, "skip_checks": skip_checks}


#: How statements are run.
RunOptions = Annotated[Keywords, Group(_run_options)]


def seconds(option: str, text: str) -> float:
    match = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([a-z]*)", text.strip().lower())
    if not match or match[2] not in _UNITS:
        raise UsageError(f"{option} takes a time such as 5s, 500ms or 10m, not {text!r}")
    return float(match[1]) * _UNITS[match[2]]

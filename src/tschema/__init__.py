"""Installs, upgrades, diffs, lints and documents database schemas.

There is one function for each command. Each is imported when it is first used, so the command line starts quickly.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_EXPORTS = {
    "tschema.errors": ("TschemaError",),
    "tschema.model.events": ("Event",),
    "tschema.api.apply": ("migrate", "update_schema", "setup_schema", "adopt"),
    "tschema.api.databases": ("create_database", "drop_database", "validate_health"),
    "tschema.api.index": ("create_index", "drop_index"),
    "tschema.api.status": ("status",),
    "tschema.api.diff": ("diff", "DiffResult"),
    "tschema.api.lint": ("lint", "LintResult", "Finding"),
    "tschema.api.report": ("report", "Report"),
    "tschema.api.author": ("verify", "new_version", "VerifyResult", "NewVersionResult"),
    "tschema.migration.results": ("MigrateResult", "AdoptResult", "Status", "Health"),
    "tschema.backends.session": ("Limits",),
}

_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)

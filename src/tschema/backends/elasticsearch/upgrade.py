"""What brings a live index up to a template. It only adds, and leaves what was changed locally as it is."""

from tschema.backends.elasticsearch import mappings, settings
from tschema.backends.elasticsearch.compare import fixed_at_creation
from tschema.backends.elasticsearch.ddl import Call, root_values, update_calls, updated_field
from tschema.backends.elasticsearch.parse import PATTERNS
from tschema.model.table import Column, Table


def conflicts(wanted: Table, found: Table) -> list[str]:
    """The fields that have another type, in words."""
    pairs = ((column, found.columns.get(name)) for name, column in wanted.columns.items())
    return [
        f"{ours.name} is {theirs.type}, not {ours.type}"
        for ours, theirs in pairs
        if theirs and theirs.type != ours.type
    ]


def unmet_settings(wanted: Table, found: Table) -> list[str]:
    """The settings that decide what an index holds or how it is sorted, and that only a new index can be given."""
    return [
        name
        for name, value in wanted.options.items()
        if settings.is_essential(name) and settings.is_static(name) and found.options.get(name) != value
    ]


def upgrade_calls(earlier: Table | None, wanted: Table, found: Table) -> list[Call]:
    """`earlier` is the template of the version that the index `found` is at, if it is at any."""
    fields = [field for column in wanted.columns.values() if (field := _field_to_put(earlier, column, found))]
    before = earlier.options if earlier else {}
    changed = [
        name
        for name in wanted.options | before
        if name != PATTERNS
        and not fixed_at_creation(name, "table")
        and wanted.options.get(name) not in (before.get(name), _shown(found, name, wanted))
    ]
    root = root_values(filter(mappings.is_root_option, changed), wanted, found)
    values = {
        name: wanted.options.get(name)
        for name in changed
        if earlier and not mappings.is_root_option(name) and _shown(found, name, earlier) == before.get(name)
    }
    return update_calls(found, values, fields, root)


def _shown(found: Table, name: str, template: Table) -> str | None:
    """An option of the index; None for a default that the server shows and the template does not state."""
    value = found.options.get(name)
    return None if name not in template.options and value == settings.SHOWN_DEFAULTS.get(name) else value


def _field_to_put(earlier: Table | None, wanted: Column, found: Table) -> Column | None:
    present = found.columns.get(wanted.name)
    if present is None:
        return wanted
    if earlier and earlier.columns.get(wanted.name) == wanted:
        return None
    updated = updated_field(wanted, present)
    return None if updated == present else updated

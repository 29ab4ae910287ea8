"""Works out the calls that set up or upgrade a template and an index. Nothing here writes."""

from collections.abc import Sequence
from dataclasses import dataclass

from tschema.backends.elasticsearch import ddl, settings, upgrade
from tschema.backends.elasticsearch import templates as server_templates
from tschema.backends.elasticsearch.connect import ElasticsearchConnection
from tschema.backends.elasticsearch.ddl import Call
from tschema.backends.elasticsearch.documents import Json
from tschema.backends.elasticsearch.parse import Definition
from tschema.errors import TschemaError
from tschema.migration.index_versions import Templates
from tschema.model.events import inform, warn
from tschema.model.statement import Location
from tschema.model.table import Table
from tschema.model.version import Version
from tschema.model.wording import listed


@dataclass(frozen=True)
class Change:
    call: Call
    #: What to say once it is done.
    done: str
    source: Location


@dataclass(frozen=True)
class TemplatePlan:
    #: The version of the template on the server, and the one that it will have.
    before: Version | None
    after: Version
    #: The template as the server will hold it.
    template: Definition
    changes: tuple[Change, ...] = ()


def plan_cluster_settings(connection: ElasticsearchConnection, templates: Templates) -> list[Change]:
    body, source = templates.cluster_settings()
    present = connection.request("GET", "/_cluster/settings?flat_settings=true")
    changes = [
        f"{name} to {value} (it was {present.get(scope, {}).get(name, 'not set')})"
        for scope, values in body.items()
        for name, value in values.items()
        if present.get(scope, {}).get(name) != value
    ]
    done = f"set {', '.join(changes)} for the whole cluster; --skip-cluster-settings leaves this out"
    return [Change(Call("PUT", "/_cluster/settings", body), done, source)] if changes else []


def plan_template(connection: ElasticsearchConnection, templates: Templates, goal: Version) -> TemplatePlan:
    """The template is never downgraded, and keeps whatever was changed in it locally."""
    wanted, source = templates[goal], templates.place(goal)
    stored = server_templates.stored_template(connection, wanted)
    if stored is None:
        done = f"created the template {wanted.name} at version {goal}"
        return TemplatePlan(None, goal, wanted, (Change(server_templates.put_template(wanted), done, source),))
    version = templates.version_of(stored.table)
    if version and version > goal:
        inform(f"the template {wanted.name} is at version {version}, beyond {goal}, and is left as it is")
        return TemplatePlan(version, version, stored)
    if server_templates.same_template(wanted, stored):
        return TemplatePlan(version, goal, stored)
    merged = server_templates.with_local_changes(wanted, stored, templates.history)
    if server_templates.same_template(merged, stored):
        return TemplatePlan(version, goal, stored)
    kept = [
        name for name in merged.settings | wanted.settings if merged.settings.get(name) != wanted.settings.get(name)
    ]
    kept += [name for name in merged.table.columns if name not in wanted.table.columns]
    keeping = f", keeping its own {listed(kept)}" if kept else ""
    done = f"updated the template {wanted.name} to version {goal}{keeping}"
    return TemplatePlan(version, goal, merged, (Change(server_templates.put_template(merged), done, source),))


def templates_shaping(connection: ElasticsearchConnection, own: Definition, index: str) -> list[Definition]:
    """The templates that a new index of this name gets, once `own` is on the server."""
    found = server_templates.templates_for(connection, index)
    others = [each for each in found if (each.name, each.form) != (own.name, own.form)]
    if not own.matches(index):
        return others
    if others and others[0].form == "composable" and not server_templates.outranks(own, others[0]):
        warn(
            f"the composable template {others[0].name} matches {index}, and overrides the template {own.name}: "
            "an index that tschema does not create gets nothing from the latter"
        )
        return others
    return [own] if own.form == "composable" else [*others, own]


def plan_creation(templates: Templates, goal: Version, index: str, shaping: Sequence[Definition] | None) -> Change:
    """The request supplies what the server's templates would not. `shaping` is None if they cannot be read."""
    wanted = templates[goal].table
    body: Json = {}
    if not any(templates.resembles(each.table) for each in shaping or ()):
        # A setting that is sent would beat a template's, and so the operator's choice.
        unseen = shaping is None or any(each.body.get("composed_of") for each in shaping)
        body = ddl.index_body(wanted, tuning=not unseen)
        for name in (name for each in shaping or () for name in each.settings if not settings.is_essential(name)):
            body["settings"].pop(f"index.{name}", None)
    elif not any((version := templates.version_of(each.table)) and version >= goal for each in shaping or ()):
        body = {"mappings": ddl.index_body(wanted)["mappings"]}
    return Change(Call("PUT", ddl.index_path(index), body), f"created the index {index}", templates.place(goal))


def plan_upgrade(templates: Templates, goal: Version, found: Table) -> list[Change]:
    """All pending versions go in one call, which the server applies whole or not at all."""
    version, wanted = templates.version_of(found), templates[goal].table
    if version and version >= goal:
        return []
    if problem := why_not_upgradable(templates, goal, found):
        raise TschemaError(f"{problem}. Nothing was changed")
    if unmet := upgrade.unmet_settings(wanted, found):
        warn(f"{found.name} does not have the template's {listed(unmet)}, which only a new index can be given")
    calls = upgrade.upgrade_calls(templates[version].table if version else None, wanted, found)
    added = [name for name in wanted.columns if name not in found.columns]
    mapped = f"added {listed(added)} to {found.name}" if added else f"updated the mapping of {found.name}"
    return [
        Change(
            call,
            mapped if call.path.endswith("/_mapping") else f"updated the settings of {found.name}",
            templates.place(goal),
        )
        for call in calls
    ]


def why_not_upgradable(templates: Templates, goal: Version, found: Table) -> str | None:
    wanted = templates[goal]
    if found.columns and not templates.resembles(found) and not wanted.matches(found.name):
        return f"{found.name} has another schema's fields, and no name like {listed(wanted.patterns)}: check the URL"
    if wrong := upgrade.conflicts(wanted.table, found):
        version = templates.version_of(found)
        subject = f"{found.name}, which is at version {version}," if version else found.name
        return (
            f"{subject} cannot reach version {goal} in place, as a field's type is fixed: {'; '.join(wrong)}. "
            f"Reindex it: {ddl.REINDEX}"
        )
    return None

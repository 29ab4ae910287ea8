"""Works out the calls that set up or upgrade a template and an index. Nothing here writes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tschema.backends.elasticsearch import ddl, settings
from tschema.backends.elasticsearch.catalog import templates as server_templates
from tschema.backends.elasticsearch.changes import upgrade
from tschema.backends.elasticsearch.changes.versions import History
from tschema.backends.elasticsearch.client.connect import ElasticsearchConnection
from tschema.backends.elasticsearch.ddl import Call
from tschema.backends.elasticsearch.parser import compose
from tschema.backends.elasticsearch.parser.documents import Json
from tschema.backends.elasticsearch.parser.parse import Definition
from tschema.errors import TschemaError
from tschema.model.events import inform, warn
from tschema.model.statement import Location
from tschema.model.version import Version
from tschema.model.wording import listed
from tschema.temporal.index import Templates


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


@dataclass(frozen=True)
class Planner:
    connection: ElasticsearchConnection
    templates: Templates
    history: History
    goal: Version

    def version_of(self, found: Definition) -> Version | None:
        return self.history.version_of(self.history.composed(found), self.goal)

    def template(self) -> TemplatePlan:
        """The template is never downgraded, and keeps whatever was changed in it locally."""
        goal, wanted = self.goal, self.templates[self.goal]
        if problem := self._missing_components():
            raise refusal(problem)
        stored = server_templates.stored_template(self.connection, wanted)
        if stored is None:
            return self._put(None, None, wanted, f"created the template {wanted.name} at version {goal}")
        plan = self.update_of(stored)
        if plan.after > goal:
            inform(f"the template {wanted.name} is at version {plan.after}, beyond {goal}, and is left as it is")
        if plan.template is stored:
            return plan
        version, merged = plan.before, plan.template
        names = merged.settings | wanted.settings
        kept = [name for name in names if merged.settings.get(name) != wanted.settings.get(name)]
        kept += [name for name in merged.table.columns if name not in wanted.table.columns]
        keeping = f", keeping its own {listed(kept)}" if kept else ""
        return self._put(stored, version, merged, f"updated the template {wanted.name} to version {goal}{keeping}")

    def update_of(self, stored: Definition) -> TemplatePlan:
        """What the server's template should become, without the calls."""
        goal, wanted = self.goal, self.templates[self.goal]
        if server_templates.same_template(wanted, stored):
            return TemplatePlan(goal, goal, stored)
        # Versions that give an index the same may still differ as templates.
        same = (each for each in self.templates.files if server_templates.same_template(self.templates[each], stored))
        version = next(same, None) or self.version_of(stored)
        if version and version > goal:
            return TemplatePlan(version, version, stored)
        merged = server_templates.with_local_changes(wanted, stored, self.templates.every)
        return TemplatePlan(version, goal, stored if server_templates.same_template(merged, stored) else merged)

    def _put(self, stored: Definition | None, before: Version | None, template: Definition, done: str) -> TemplatePlan:
        source = self.templates.place(self.goal)
        if template.form == "composable":
            self._refuse_equal_priority(template)
        elif stored is None or set(stored.patterns) != set(template.patterns):
            self._refuse_overridden(template)
        if not self.templates.is_bundled and (reason := server_templates.why_refused(self.connection, template)):
            raise refusal(f"the server refuses the template of {source.file}: {reason}")
        change = Change(server_templates.put_template(template), done, source)
        return TemplatePlan(before, self.goal, template, (change,))

    def _overlapping(self, own: Definition) -> list[Definition]:
        others = server_templates.composable_templates(self.connection)
        return [each for each in others if server_templates.overlap(own, each, self.connection.index)]

    def _refuse_overridden(self, own: Definition) -> None:
        others = [each.name for each in self._overlapping(own)]
        if others and "*" not in own.patterns and server_templates.refuses_overridden(self.connection):
            raise refusal(
                f"the composable template {listed(others)} is for some of the same names as {own.name}, and this "
                "server takes no legacy template beside one. Narrow its patterns, or use a composable template"
            )

    def _refuse_equal_priority(self, own: Definition) -> None:
        ranks = {each.name: server_templates.rank(each) for each in self._overlapping(own) if each.name != own.name}
        priority = server_templates.rank(own)
        if rivals := [name for name, rank in ranks.items() if rank == priority]:
            raise refusal(
                f"the template {own.name} has priority {priority}, as does {listed(rivals)}, which is for some of the "
                f"same names, and the server does not allow that. Give it priority {max(ranks.values()) + 1} "
                f"in {self.templates.files[self.goal]}"
            )

    def _missing_components(self) -> str | None:
        if missing := self.history.missing_components(self.goal):
            return (
                f"version {self.goal} is composed of {listed(missing)}, which the server does not have: "
                f"create it with PUT /_component_template/{missing[0]}"
            )
        return None

    def templates_shaping(self, own: Definition, index: str) -> list[Definition]:
        """The templates that a new index of this name gets, once `own` is on the server."""
        shaping = server_templates.templates_for(self.connection, own, index)
        if own.matches(index) and own not in shaping:
            warn(
                f"the composable template {shaping[0].name} matches {index}, and overrides the template {own.name}: "
                "an index that tschema does not create gets nothing from the latter"
            )
        return shaping

    def stand_in(self, plan: TemplatePlan, shaping: Sequence[Definition]) -> tuple[Definition, Change, Change]:
        """A template that keeps a later version from one new index, and the calls that put and delete it."""
        index, stored, source = self.connection.index, plan.template, self.templates.place(self.goal)
        if "data_stream" in stored.body:
            raise refusal(
                f"a new data stream would get version {plan.after} from the template {stored.name}, which is beyond "
                f"{self.goal}: pass -v {plan.after}"
            )
        earlier = server_templates.with_local_changes(self.templates[self.goal], stored, self.templates.every)
        layers = [self.history.composed(earlier if each == stored else each) for each in shaping]
        template = server_templates.only_for(index, compose.merged_body(layers, whole_fields=False))
        put = server_templates.put_template(template)
        return (
            template,
            Change(put, f"created the template {template.name}, to give {index} version {self.goal}", source),
            Change(Call("DELETE", put.path), f"deleted the template {template.name}", source),
        )

    def creation(self, shaping: Sequence[Definition] | None) -> Change:
        """The request supplies what the server's templates would not. `shaping` is None if they cannot be read."""
        name, source = self.connection.index, self.templates.place(self.goal)
        layers = [self.history.composed(each) for each in shaping or ()]
        is_stream = any("data_stream" in each.body for each in layers)
        for body in [{}] if is_stream else self._requests(layers, tuning=shaping is not None):
            index = compose.new_index(name, layers, body)
            gap = self.history.gap(index, self.goal)
            if gap.is_empty:
                path = "/_data_stream" * is_stream + ddl.index_path(name)
                done = f"created the {'data stream' if is_stream else 'index'} {name}"
                return Change(Call("PUT", path, None if is_stream else body), done, source)
            # Where templates that are merged disagree on a type, one of them is wrong.
            if len(layers) > 1 and upgrade.conflicts(self.history[self.goal].table, index.table):
                break
        differing = [*(each.name for each in gap.fields), *gap.root, *gap.settings]
        reasons = [reason for each in gap.obstacles.values() for reason in each] or [
            f"{listed(differing)} would differ"
        ]
        raise refusal(
            f"under the templates on the server ({listed(each.name for each in layers)}), {name} would not be at "
            f"version {self.goal}: {'; '.join(reasons)}. Change those templates, or use another name"
        )

    def _requests(self, layers: Sequence[Definition], tuning: bool) -> Iterator[Json]:
        """From the least to the most. A setting that is sent beats a template's, and so the operator's choice."""
        wanted = self.history[self.goal]
        aliases = {name.replace("{index}", self.connection.index): each for name, each in wanted.aliases.items()}
        whole = ddl.index_body(wanted.table) | ({"aliases": aliases} if aliases else {})
        if any(each.name == wanted.name or self.templates.resembles(each.table) for each in layers):
            yield {}
            yield {"mappings": whole["mappings"]}
        chosen = {f"index.{name}" for each in layers for name in each.settings if not settings.is_essential(name)}
        stated = ddl.index_body(wanted.table, tuning)["settings"]
        yield whole | {"settings": {name: value for name, value in stated.items() if name not in chosen}}
        yield whole

    def upgrade(self, found: Definition) -> list[Change]:
        """All pending versions go in one call for the mapping, which the server applies whole or not at all."""
        if problem := self.why_not_upgradable(found):
            raise refusal(problem)
        gap, wanted = self.history.gap(found, self.goal), self.history[self.goal]
        if gap.is_empty:
            return []
        unset = {name: value for name, value in wanted.settings.items() if name not in found.settings}
        if sort := [name for name in unset if name.startswith("sort.")]:
            warn(f"{found.name} does not have the template's {listed(sort)}, which only a new index can be given")
        if not self.templates.store and self.version_of(found) is None:
            gap.settings |= {name: value for name, value in unset.items() if not settings.is_static(name)}
        added = [name for name in wanted.table.columns if name not in found.table.columns]
        mapped = f"added {listed(added)} to {found.name}" if added else f"updated the mapping of {found.name}"
        return [
            Change(
                call,
                mapped if call.path.endswith("/_mapping") else f"updated the settings of {found.name}",
                self.templates.place(self.goal),
            )
            for call in gap.calls
        ]

    def why_not_upgradable(self, found: Definition) -> str | None:
        wanted, version = self.templates[self.goal], self.version_of(found)
        if version and version >= self.goal:
            return None
        if problem := self._missing_components():
            return problem
        if found.table.columns and not (version or self.templates.resembles(found.table) or wanted.matches(found.name)):
            return (
                f"{found.name} has another schema's fields, and no name like {listed(wanted.patterns)}: check the URL"
            )
        if reasons := self.history.gap(found, self.goal).refusal:
            subject = f"{found.name}, which is at version {version}," if version else found.name
            return f"{subject} cannot reach version {self.goal} in place: {reasons}"
        return None


def refusal(problem: str) -> TschemaError:
    return TschemaError(f"{problem}. Nothing was changed")

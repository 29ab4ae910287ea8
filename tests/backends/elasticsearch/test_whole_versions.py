"""A version reaches an index whole, or is refused before any write. The dry run, `status` and `diff` agree."""

import json
import re
import shutil

import pytest

from tests.backends.elasticsearch.indices import (
    LATEST,
    TEMPLATE,
    VERSIONED,
    add_document,
    bundled,
    create_like,
    fields,
    live,
    server,
    stored_template,
    target,
)
from tschema import TschemaError, diff, lint
from tschema.backends.elasticsearch.client.connect import ElasticsearchConnection
from tschema.migration import index as runs
from tschema.migration.index import migrate, status

KEYWORD, TEXT, LONG = {"type": "keyword"}, {"type": "text"}, {"type": "long"}
FOLDED = {"analysis.analyzer.folded": {"tokenizer": "standard", "filter": ["lowercase"]}}
STRINGS = {"strings": {"match_mapping_type": "string", "mapping": KEYWORD}}
NOWHERE = {"routing.allocation.require.zone": "nowhere"}
COMPONENTS = {
    "temporal_a": {"mappings": {"properties": {"a": KEYWORD}}},
    "temporal_b": {"mappings": {"properties": {"b": KEYWORD}}, "settings": {"refresh_interval": "7s"}},
    "temporal_a_long": {"mappings": {"properties": {"a": LONG}}},
    "temporal_a_short": {"mappings": {"properties": {"a": KEYWORD | {"ignore_above": 5}}}},
}


def v(settings=None, root=None, top=None, aliases=None, **properties):
    """A version with the field `id`. Anything in `top` makes it composable."""
    mappings = (root or {}) | {"properties": {"id": KEYWORD} | properties}
    inner = {"settings": settings or {}, "mappings": mappings, "aliases": aliases or {}}
    return top | {"template": inner} if top else inner


def composed(*names, **properties):
    return v(top={"composed_of": [f"temporal_{name}" for name in names]}, **properties)


class Project:
    def __init__(self, index, directory):
        self.index, self.directory, self.count = index, directory, 0

    def add(self, *versions):
        for body in versions:
            self.count += 1
            (self.directory / f"v{self.count}").mkdir()
            text = json.dumps({"index_patterns": [f"{self.index.name}*"]} | body)
            (self.directory / f"v{self.count}/index_template.json").write_text(text)

    def migrate(self, suffix="", **options):
        return migrate(target(self.index, suffix), schema_dir=self.directory, **options)

    def status(self, **options):
        found = status(target(self.index), schema_dir=self.directory, **options)
        return found.state, found.version

    def detail(self):
        return status(target(self.index), schema_dir=self.directory).detail

    def drift(self):
        result = diff(url=self.index.url, schema_dir=self.directory)
        return [each.name for each in (*result.differences, *result.unchecked)]

    def held(self, suffix=""):
        found = live(self.index, suffix)
        own = ("index.uuid", "index.creation_date", "index.provided_name")
        # The server goes on showing a default that was once set.
        defaults = {"dynamic": "true", "dynamic_templates": [], "_meta": {}, "date_detection": True}
        return (
            {key: value for key, value in found["mappings"].items() if value != defaults.get(key)},
            {key: value for key, value in found["settings"].items() if key not in own},
        )

    def everything(self):
        paths = ("/_template", "/_index_template", f"/{self.index.name}*")
        return [self.index.request("GET", path) for path in paths]

    def is_refused(self, message, **options):
        before = self.everything()
        for dry_run in (True, False):
            with pytest.raises(TschemaError, match=f"(?s){message}"):
                self.migrate(dry_run=dry_run, **options)
        assert self.everything() == before


@pytest.fixture
def project(index, tmp_path):
    for name, template in COMPONENTS.items():
        index.request("PUT", f"/_component_template/{name}", {"template": template})
    return Project(index, tmp_path)


APPLIED = {
    "a component is added": (composed("a"), composed("a", "b")),
    "a later component replaces a field": (composed("a"), composed("a", "a_short")),
    "the template replaces a component's field": (composed("a_short"), composed("a_short", a=KEYWORD)),
    "parameters are set": (
        v(k=KEYWORD, n=LONG, t=TEXT, d={"type": "date"}),
        v(
            k=KEYWORD | {"ignore_above": 9, "eager_global_ordinals": True, "meta": {"unit": "m"}, "copy_to": "t"},
            n=LONG | {"coerce": False, "ignore_malformed": True},
            t=TEXT | {"norms": False, "fielddata": True, "fields": {"raw": KEYWORD}},
            d={"type": "date", "ignore_malformed": True},
        ),
    ),
    "parameters go back to their defaults": (
        v(k=KEYWORD | {"ignore_above": 9, "norms": True, "copy_to": "id"}, n=LONG | {"coerce": False}),
        v(k=KEYWORD, n=LONG),
    ),
    "a search analyzer": (
        v(t=TEXT | {"analyzer": "simple"}),
        v(t=TEXT | {"analyzer": "simple", "search_analyzer": "stop"}),
    ),
    "an alias field points elsewhere": tuple(v(k=KEYWORD, p={"type": "alias", "path": path}) for path in ("id", "k")),
    "an object becomes strict": (
        v(o={"type": "nested", "properties": {"a": LONG}}),
        v(o={"type": "nested", "dynamic": "strict", "properties": {"a": LONG, "b": LONG}}),
    ),
    "options are set": (v(), v(root={"dynamic": False, "dynamic_templates": [STRINGS], "_meta": {"a": 1}})),
    "options are taken away": (v(root={"dynamic": False, "dynamic_templates": [STRINGS], "_meta": {"a": 1}}), v()),
    "settings come and go": (v({"refresh_interval": "3s"}), v({"max_result_window": 50, "number_of_replicas": 0})),
    "a pipeline": (v(), v({"default_pipeline": "_none"})),
    "the limit rises with the fields": (
        v({"mapping.total_fields.limit": 1}),
        v({"mapping.total_fields.limit": 2}, n=LONG),
    ),
    "an analyzer that was there is used": (v(FOLDED), v(FOLDED, t=TEXT | {"analyzer": "folded"})),
    "a change is undone": (v(), v({"refresh_interval": "3s"}), v(n=LONG)),
}


@pytest.mark.parametrize("versions", APPLIED.values(), ids=APPLIED)
def test_an_upgraded_index_equals_a_new_one(project, versions):
    project.add(*versions)
    project.migrate(version="1")
    add_document(project.index, 1, id="kept")
    for number in range(2, len(versions) + 1):
        assert (project.status(), project.drift()) == (("behind", str(number - 1)), [])
        before = project.everything()
        assert project.migrate(version=str(number), dry_run=True).versions == [str(number)]
        assert project.everything() == before
        assert project.migrate(version=str(number)).to_version == str(number)
        project.index.request("PUT", f"/{project.index.name}_{number}")
        assert project.held() == project.held(f"_{number}")
    assert (project.status(), project.drift()) == (("current", str(len(versions))), [])
    assert project.migrate().plan.stages == ()


REFUSED = {
    "index of the field id is fixed at false.*_reindex": (v(id=KEYWORD | {"index": False}), v()),
    "doc_values of the field id": (v(), v(id=KEYWORD | {"doc_values": False}, n=LONG)),
    "ignore_malformed of the field g": (
        v(g={"type": "geo_point", "ignore_malformed": True}),
        v(g={"type": "geo_point"}),
    ),
    "null_value of the field id": (v(), v(id=KEYWORD | {"null_value": "none"})),
    "analyzer of the field t": (v(t=TEXT), v(t=TEXT | {"analyzer": "simple"})),
    "norms of the field t": (v(t=TEXT | {"norms": False}), v(t=TEXT)),
    "format of the field d": (v(d={"type": "date"}), v(d={"type": "date", "format": "yyyy"})),
    "dynamic of the field o": (v(o={"type": "object", "dynamic": "strict"}), v(o={"type": "object"})),
    "a is keyword, not long": (composed("a"), composed("a", "a_long")),
    "field b cannot be taken out": (composed("a", "b"), composed("a")),
    "field n cannot be taken out": (v(n=LONG), v(), v({"refresh_interval": "3s"})),
    "_source.excludes is fixed": (v(), v(root={"_source": {"excludes": ["id"]}})),
    "_routing.required is fixed": (v(), v(root={"_routing": {"required": True}}, n=LONG)),
    "dynamic_date_formats is fixed": (v(root={"dynamic_date_formats": ["yyyy"]}), v()),
    "analyzer.folded.*_close.*_open": (v(), v(FOLDED, t=TEXT | {"analyzer": "folded"})),
    "default.max_token_length is 5, not 9": tuple(
        v({"analysis.analyzer.default": {"type": "standard", "max_token_length": length}}) for length in (5, 9)
    ),
    "number_of_shards is 1, not 2.*Reindex": (v(), v({"number_of_shards": 2}, n=LONG)),
    "sort.field is the default": (v(), v({"sort.field": "id"})),
    "codec is default, not best_compression": (v(), v({"codec": "best_compression"})),
    "load_fixed_bitset_filters_eagerly": (v(), v({"load_fixed_bitset_filters_eagerly": False})),
    r"alias temporal_x has changed. Send PUT /\w+/_alias/temporal_x": (v(), v(aliases={"temporal_x": {}})),
    "composed of temporal_c, which the server does not have": (composed("a"), composed("a", "c")),
}


@pytest.mark.parametrize("message", REFUSED, ids=lambda text: text[:30])
def test_what_an_open_index_cannot_take_is_refused_before_any_write(project, message):
    project.add(*REFUSED[message])
    project.migrate(version="1")
    project.is_refused(message)
    assert (project.status(), project.drift()) == (("behind", "1"), [])
    assert re.search(message, project.detail())
    if "server does not have" not in message:
        assert project.migrate("_new").to_version == str(project.count)


def test_the_advice_for_a_new_analyzer_works(project):
    index = project.index
    project.add(v(), v(FOLDED, t=TEXT | {"analyzer": "folded"}))
    project.migrate(version="1")
    index.request("POST", f"/{index.name}/_close")
    index.request("PUT", f"/{index.name}/_settings", FOLDED)
    project.is_refused("is closed")
    index.request("POST", f"/{index.name}/_open")
    assert project.migrate().versions == ["2"]
    assert (fields(live(index))["t"]["analyzer"], project.drift()) == ("folded", [])


@pytest.mark.parametrize("top", [None, {"priority": 1}])
@pytest.mark.parametrize(
    ("wrong", "message"),
    [({"t": TEXT | {"analyzer": "none"}}, r"analyzer \[none\]"), ({"settings": {"refresh_interval": "x"}}, "refresh_")],
)
def test_the_dry_run_knows_what_the_server_would_refuse(project, top, wrong, message):
    project.add(v(top=top), v(top=top, **wrong))
    project.is_refused(message)
    project.migrate(version="1")
    project.is_refused(message)


def test_lint_knows_that_a_version_with_no_new_field_was_applied(project):
    project.add(v(k=KEYWORD), v(k=KEYWORD | {"ignore_above": 9}))
    for version, pending in (("1", "(version 2)"), ("2", "(no version pending)")):
        project.migrate(version=version)
        assert lint(project.directory, url=project.index.url, pending=True).source.endswith(pending)


def test_a_field_added_by_hand_does_not_stand_for_the_rest_of_its_version(project):
    index = project.index
    project.add(v(), v({"refresh_interval": "3s"}, id=KEYWORD | {"ignore_above": 9}, n=LONG))
    project.migrate(version="1")
    index.request("PUT", f"/{index.name}/_mapping", {"properties": {"n": LONG | {"coerce": False}}})
    assert project.status() == ("behind", "1")
    project.migrate()
    index.request("PUT", f"/{index.name}_new")
    assert project.held() == project.held("_new")


def test_an_index_that_has_later_fields_but_missed_a_change_is_not_current(project):
    project.add(v(id=KEYWORD | {"index": False}), v(), v(n=LONG), v(n=LONG, m=LONG))
    create_like(project.index, v(id=KEYWORD | {"index": False}, n=LONG, m=LONG))
    project.is_refused("index of the field id")
    assert (project.status(), project.drift()) == (("behind", "1"), ["id"])


@pytest.mark.parametrize(
    ("made", "message"),
    [
        (v(FOLDED, id=KEYWORD | {"index": False}), "index of the field id"),
        (v(), "analyzer.folded"),
        (v(FOLDED | {"blocks.read_only_allow_delete": True}), "read_only_allow_delete"),
        (v(FOLDED | {"mapping.total_fields.limit": 2}, own=LONG), "would have 3 fields"),
    ],
)
def test_an_index_that_was_made_by_hand_and_cannot_take_the_first_version(project, made, message):
    project.add(v(FOLDED, n=LONG))
    create_like(project.index, made)
    project.is_refused(message)
    assert project.status() == ("untracked", None)


def test_a_parameter_that_the_server_drops_does_not_fail_an_install(project):
    project.add(v(t=TEXT | {"doc_values": True}, b={"type": "binary", "index": False}, n=LONG | {"boost": 2}))
    assert (project.migrate().to_version, project.status()) == ("1", ("current", "1"))


def test_an_empty_index_gets_the_first_version_s_settings_too(project):
    project.add(v({"refresh_interval": "3s"}, {"dynamic": "strict"}))
    project.index.request("PUT", f"/{project.index.name}")
    project.migrate()
    assert (project.status(), project.drift()) == (("current", "1"), [])


def test_local_entries_and_tuning_outlive_an_upgrade(project):
    index, own = project.index, {"own": {"match": "own_*", "mapping": LONG}}
    project.add(
        v({"refresh_interval": "2s"}, {"_meta": {"a": 1}}),
        v({"refresh_interval": "3s"}, {"_meta": {"b": 2}, "dynamic_templates": [STRINGS]}),
    )
    project.migrate(version="1")
    index.request("PUT", f"/{index.name}/_mapping", {"_meta": {"a": 1, "own": 1}, "dynamic_templates": [own]})
    index.request("PUT", f"/{index.name}/_settings", {"refresh_interval": "9s"})
    assert project.migrate().versions == ["2"]
    mappings, settings = project.held()
    assert (mappings["_meta"], mappings["dynamic_templates"]) == ({"b": 2, "own": 1}, [own, STRINGS])
    assert (settings["index.refresh_interval"], project.status()) == ("9s", ("current", "2"))


def test_a_template_keeps_a_local_component_and_loses_an_alias_that_a_version_drops(project):
    index, path = project.index, f"/_index_template/{project.index.name}_template"
    project.add(composed("a", aliases={"temporal_x": {}}), composed("a", "b"))
    local = {"index_patterns": [f"{index.name}*"]} | composed("a", "a_short", aliases={"temporal_x": {}})
    index.request("PUT", path, local)
    runs.update_schema(server(index), schema_dir=project.directory)
    stored = index.request("GET", path)["index_templates"][0]["index_template"]
    assert stored["composed_of"] == ["temporal_a", "temporal_b", "temporal_a_short"]
    assert not stored["template"].get("aliases")


def test_a_template_of_the_same_priority_is_named_with_a_priority_that_would_do(project, warnings):
    for name, priority, end in (("temporal_other", 7, "*"), ("temporal_narrow", 8, "_x*")):
        patterns = [project.index.name[:-1] + end if end == "*" else project.index.name + end]
        project.index.request("PUT", f"/_index_template/{name}", {"index_patterns": patterns, "priority": priority})
    project.add(v(top={"priority": 7}))
    project.is_refused("as does temporal_other.*priority 9")
    project.add(v(top={"priority": 9}))
    assert (project.migrate().to_version, warnings) == ("2", [])


def test_an_overridden_template_still_gives_a_new_index_all_of_its_version(project):
    other = {"index_patterns": [project.index.name], "priority": 9} | composed("a")
    project.index.request("PUT", "/_index_template/temporal_other", other)
    project.add(v(FOLDED, top={"composed_of": ["temporal_b"]}, t=TEXT | {"analyzer": "folded"}))
    project.migrate()
    assert (project.status(), project.drift()) == (("current", "1"), ["a"])


def test_a_legacy_template_that_would_spoil_a_new_index(project):
    other = {"index_patterns": [project.index.name], "order": 9} | v(id=LONG)
    project.index.request("PUT", "/_template/temporal_other", other)
    project.add(v())
    project.is_refused("temporal_other.*id is long, not keyword")


def test_a_data_stream_is_created_and_upgraded(project):
    project.add(v(top={"data_stream": {}}), v(top={"data_stream": {}}, n=LONG))
    try:
        assert [project.migrate(version=number).versions for number in "12"] == [["1"], ["2"]]
        assert (fields(live(project.index))["n"], project.status()) == (LONG, ("current", "2"))
    finally:
        project.index.request("DELETE", f"/_data_stream/{project.index.name}*")


def test_a_red_index_is_no_success_until_a_version_fixes_it(project, cli, monkeypatch):
    monkeypatch.setitem(runs._PATIENCE, "UNASSIGNED", 0.5)
    send, path = ElasticsearchConnection.request, f"/{project.index.name}"

    def without_waiting(connection, *call):
        """The server would wait 30 s for the new index's shard."""
        is_creation = call[:2] == ("PUT", path)
        return send(connection, *(("PUT", f"{path}?wait_for_active_shards=0", *call[2:]) if is_creation else call))

    monkeypatch.setattr(ElasticsearchConnection, "request", without_waiting)
    project.add(v(NOWHERE), v(NOWHERE, n=LONG))
    with pytest.raises(TschemaError, match="primary shard is not allocated"):
        project.migrate(version="1")
    shown = cli("status", "--url", project.index.url, "-d", project.directory, "-v", "1")
    assert (shown.code, "unavailable" in shown.out, "not allocated" in shown.out) == (2, True, True), shown
    project.is_refused("not allocated", version="1")
    project.is_refused("not allocated")
    project.add(v(n=LONG))
    monkeypatch.undo()
    assert (project.migrate().to_version, project.status()) == ("3", ("current", "3"))


def test_no_run_goes_past_its_named_version(project):
    project.add(v(top={"priority": 1}), v(top={"priority": 2}), v(top={"priority": 2}, n=LONG), v(top={"priority": 2}))
    for number in (1, 2, 3):
        assert project.migrate(version=str(number)).to_version == str(number)
        assert project.status(version=str(number)) == ("current", str(number))
    assert "n" in fields(live(project.index))
    project.index.request("DELETE", f"/{project.index.name}")
    templates = project.everything()[:2]
    assert project.migrate(version="1").to_version == "1"
    assert (list(fields(live(project.index))), project.everything()[:2]) == (["id"], templates)


def test_a_new_index_for_an_older_release_has_that_version_and_the_template_s_local_settings(index):
    template = bundled(LATEST)
    template["settings"]["index"]["number_of_shards"] = 2
    index.request("PUT", TEMPLATE, template)
    before = stored_template(index)
    assert migrate(target(index), version="3").to_version == "3"
    assert (fields(live(index)), live(index)["settings"]["index.number_of_shards"]) == (fields(bundled(3)), "2")
    assert (stored_template(index), index.request("GET", "/_index_template")["index_templates"]) == (before, [])


def test_the_server_s_warnings_are_shown(project, warnings):
    other = {"index_patterns": [f"{project.index.name}_x*"]}
    project.index.request("PUT", "/_template/temporal_other", other)
    project.add(v(top={"priority": 3}))
    project.migrate()
    pattern = r"v1/index_template.json: PUT /_index_template/.*warns: index template \[.*temporal_other"
    assert any(re.search(pattern, warning) for warning in warnings), warnings


def test_a_release_does_not_hide_a_newer_version(index, tmp_path, cli):
    shutil.copytree(VERSIONED, tmp_path / "s")
    newer = bundled(LATEST)
    fields(newer)["Newer"] = KEYWORD
    (tmp_path / f"s/v{LATEST + 1}").mkdir()
    (tmp_path / f"s/v{LATEST + 1}/index_template_v7.json").write_text(json.dumps(newer))
    for command in ("migrate", "status"):
        result = cli(command, "--url", index.url, "-d", tmp_path / "s", "--release", "latest")
        assert (result.code, bool(re.search(f"version {LATEST + 1} .* left out", result.err))) == (0, True), result
    assert "Newer" not in fields(live(index))


@pytest.mark.parametrize(
    ("first", "change"),
    [
        (v(top={"priority": 5}), {"priority": 9}),
        (v(top={"priority": 5}), {"index_patterns": ["temporal_more*"]}),
        (v(), {"order": 3}),
    ],
)
def test_a_version_that_changes_only_the_template_is_pending_until_it_is_put(first, change, project):
    if "index_patterns" in change:
        change = {"index_patterns": [f"{project.index.name}*", *change["index_patterns"]]}
    project.add(first)
    project.migrate()
    project.add(first | change)
    assert project.status() == ("behind", "1")

    project.migrate()

    run = runs._Run(target(project.index), project.directory, dry_run=True)
    body = runs.stored_template(run.connection, run.templates[run.goal]).body
    assert (project.status(), {key: body[key] for key in change}) == (("current", "2"), change)

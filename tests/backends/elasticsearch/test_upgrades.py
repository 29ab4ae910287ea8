"""`migrate`, `update-schema`, `setup-schema` and `status` on a real index."""

import json
from concurrent.futures import ThreadPoolExecutor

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
from tschema.errors import TschemaError
from tschema.migration.index import migrate, setup_schema, status, update_schema

SORT = ["CloseTime", "StartTime", "RunId"]
MEASURED = "elasticsearch-visibility"


def cluster_settings(index):
    return index.request("GET", "/_cluster/settings?flat_settings=true")["persistent"]


def test_an_index_with_documents_goes_through_every_version(index):
    for version in range(1, LATEST + 1):
        result = migrate(target(index), version=str(version))
        assert (result.to_version, result.versions) == (str(version), [str(version)])
        assert fields(stored_template(index)) == fields(bundled(version))
        assert fields(live(index)).keys() == fields(bundled(version)).keys()
        found = status(target(index))
        assert (found.version, len(found.pending)) == (str(version), LATEST - version)
        add_document(index, version, WorkflowId=f"w{version}", StartTime="2024-01-01T00:00:00.123456789Z")
    hits = index.request("GET", f"/{index.name}/_search?q=WorkflowId:w1")["hits"]["hits"]
    assert [hit["_source"]["StartTime"] for hit in hits] == ["2024-01-01T00:00:00.123456789Z"]
    assert index.request("GET", f"/{index.name}/_count")["count"] == LATEST
    assert cluster_settings(index) == {}


def test_every_version_can_be_installed_directly(index, thorough):
    for version in range(1, LATEST + 1) if thorough else (1, 9, LATEST):
        migrate(target(index, f"_{version}"), version=str(version))
        assert live(index, f"_{version}")["settings"]["index.sort.field"] == SORT
        assert status(target(index, f"_{version}"), version=str(version)).state == "current"


@pytest.mark.facts
def test_an_upgraded_index_matches_the_record_at_every_version(index, record):
    for version in range(1, LATEST + 1):
        migrate(target(index), version=str(version))
        assert record.differences(index.url, {MEASURED: version}) == []
        add_document(index, version, WorkflowId=f"w{version}", StartTime="2024-01-01T00:00:00.123456789Z")


@pytest.mark.facts
def test_a_new_index_and_its_template_match_the_record(index, record, thorough):
    create_like(index, bundled(0))
    assert record.differences(index.url, {MEASURED: 0}) == []
    for version in range(1, LATEST + 1) if thorough else (1, 9, LATEST):
        migrate(target(index, f"_{version}"), version=str(version))
        assert record.differences(f"{index.url}_{version}", {MEASURED: version}) == []
        assert record.differences(index.server.url + TEMPLATE, {MEASURED: version}) == []


def test_the_command_line_takes_an_index_in_use_from_the_first_version_to_the_last(index, cli):
    assert cli("status", "--url", index.url, "--format", "json").json["state"] == "not-set-up"
    assert cli("migrate", "--url", index.url, "-v", "1").code == 0
    add_document(index, "a", refresh=False, WorkflowId="kept")
    before = live(index), stored_template(index)

    unnamed = cli("migrate", "--url", index.url)
    assert (unnamed.code, "--release" in unnamed.err) == (1, True), unnamed
    assert cli("migrate", "--url", index.url, "--dry-run").code == 1
    plan = cli("migrate", "--url", index.url, "--release", "1.29", "--dry-run", "--format", "json").json
    assert (plan["from"], plan["to"], [each["version"] for each in plan["versions"]]) == ("1", "9", list("23456789"))
    calls = [each["sql"].partition("\n")[0] for each in plan["versions"][-1]["statements"]]
    assert calls == [f"PUT {TEMPLATE}", f"PUT /{index.name}/_mapping"]
    behind = cli("status", "--url", index.url, "--format", "json")
    assert (behind.code, behind.json["state"], behind.json["version"]) == (2, "behind", "1")
    assert (live(index), stored_template(index)) == before

    assert cli("migrate", "--url", index.url, "--release", "latest").code == 0
    assert cli("status", "--url", index.url).code == 0
    assert cli("diff", "--url", index.url, "--strict").code == 0
    assert index.request("GET", f"/{index.name}/_doc/a")["_source"] == {"WorkflowId": "kept"}


def test_a_dry_run_on_an_empty_server_writes_nothing(index):
    assert migrate(target(index), dry_run=True).to_version == str(LATEST)
    assert len(setup_schema(server(index), dry_run=True).plan.stages[0].steps) == 2
    assert (index.exists(), stored_template(index), cluster_settings(index)) == (False, None, {})


def test_parallel_runs_all_succeed_and_a_later_one_has_nothing_to_do(index):
    with ThreadPoolExecutor(5) as pool:
        assert {result.to_version for result in pool.map(migrate, [target(index)] * 5)} == {str(LATEST)}
    assert migrate(target(index)).plan.stages == ()


def test_only_setup_changes_cluster_settings_and_it_can_be_told_not_to(index):
    update_schema(server(index))
    setup_schema(server(index), skip_cluster_settings=True)
    assert (cluster_settings(index), fields(stored_template(index))) == ({}, fields(bundled(LATEST)))
    setup_schema(target(index))
    assert (cluster_settings(index), index.exists()) == ({"action.auto_create_index": "false"}, False)
    assert setup_schema(server(index)).plan.stages == ()


def test_local_settings_and_custom_search_attributes_survive(index):
    template = bundled(4)
    template["settings"]["index"] |= {"number_of_shards": 3, "refresh_interval": "5s"}
    del template["settings"]["index"]["auto_expand_replicas"]
    template |= {"order": 7, "index_patterns": [*template["index_patterns"], "temporal_ours*"]}
    fields(template)["Customer"] = {"type": "text", "fields": {"raw": {"type": "keyword"}}}
    index.request("PUT", TEMPLATE, template)
    index.request("PUT", f"/{index.name}")
    index.request("PUT", f"/{index.name}/_mapping", {"properties": {"Region": {"type": "keyword"}}})
    old_template, old_index = stored_template(index), live(index)

    assert update_schema(target(index)).from_version == "4"

    old_template["mappings"]["properties"] |= fields(bundled(LATEST))
    assert stored_template(index) == old_template
    assert live(index)["settings"] == old_index["settings"]
    assert fields(live(index)).keys() == {"Region", "Customer", *fields(bundled(LATEST))}
    assert update_schema(target(index)).plan.stages == ()


def test_nothing_is_downgraded_after_a_rollback(index, warnings):
    migrate(target(index))
    before = live(index), stored_template(index)
    assert migrate(target(index), release="1.24").to_version == str(LATEST)
    assert update_schema(server(index), version="3").to_version == str(LATEST)
    assert status(target(index), release="1.24").state == "ahead"
    assert (live(index), stored_template(index)) == before
    assert "left as it is" in warnings[0]


def test_a_gap_counts_as_the_version_before_it_and_is_filled(index):
    template = bundled(LATEST)
    del fields(template)["BuildIds"]
    create_like(index, template)
    assert status(target(index)).version == "4"
    migrate(target(index))
    assert fields(live(index))["BuildIds"] == {"type": "keyword"}


def test_an_alias_is_as_old_as_its_oldest_index_and_each_is_upgraded(index):
    create_like(index, bundled(3), "_a")
    create_like(index, bundled(8), "_b")
    index.request("PUT", f"/{index.name}_a,{index.name}_b/_alias/{index.name}")
    assert status(target(index)).version == "3"
    migrate(target(index))
    assert [status(target(index, suffix)).state for suffix in ("", "_a", "_b")] == ["current"] * 3


def test_version_0_is_refused_with_advice_to_reindex(index):
    create_like(index, bundled(0))
    before = live(index)
    with pytest.raises(TschemaError, match=r"at version 0.*StartTime is long, not date_nanos.*_reindex"):
        migrate(target(index), release="latest")
    found = status(target(index))
    assert (found.state, found.version, "Reindex" in found.detail) == ("behind", "0", True)
    assert (live(index), stored_template(index)) == (before, None)


def test_a_field_that_was_mapped_by_accident_stops_the_run(index):
    index.request("PUT", f"/{index.name}")
    add_document(index, 1, WorkflowId="w")
    with pytest.raises(TschemaError, match=r"WorkflowId is text, not keyword. Reindex"):
        update_schema(target(index))
    assert list(fields(live(index))) == ["WorkflowId"]


def test_an_index_that_was_made_before_the_template_gets_the_mapping(index, warnings):
    index.request("PUT", f"/{index.name}")
    assert status(target(index)).state == "untracked"
    update_schema(target(index))
    assert (live(index)["mappings"]["dynamic"], status(target(index)).state) == ("false", "current")
    assert "sort.field" in warnings[0]


def test_a_composable_template_is_named_and_does_not_cost_the_index_its_mapping(index, warnings):
    update_schema(server(index))
    other = {"index_patterns": [index.name], "template": {"settings": {"number_of_shards": 2}}}
    index.request("PUT", "/_index_template/temporal_other", other)
    migrate(target(index))
    settings = live(index)["settings"]
    assert (settings["index.number_of_shards"], settings["index.sort.field"]) == ("2", SORT)
    assert status(target(index)).state == "current"
    assert "composable template temporal_other" in warnings[0]


def test_other_indices_are_left_alone(index, servers):
    with servers["elasticsearch"].database(f"logs_{index.name}") as logs:
        with pytest.raises(TschemaError, match=r"only for temporal_visibility_v1\*"):
            migrate(target(logs))
        with pytest.raises(TschemaError, match="does not exist"):
            update_schema(target(logs))
        assert not logs.exists()
        create_like(logs, {"mappings": {"properties": {"message": {"type": "text"}}}})
        with pytest.raises(TschemaError, match="another schema's fields"):
            update_schema(target(logs))
        assert (list(fields(live(logs))), stored_template(index)) == (["message"], None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"version": "0"}, "only reindexing"),
        ({"version": "99"}, "no version 99: choose from 1 to"),
        ({"version": "1", "release": "1.29"}, "give only one"),
        ({"schema_dir": VERSIONED.parent.parent.parent / "cassandra/temporal"}, "holds no index template"),
    ],
)
def test_a_version_that_cannot_be_installed(index, options, message):
    with pytest.raises(TschemaError, match=message):
        migrate(target(index), **options)


@pytest.mark.parametrize("composable", [False, True])
def test_anyone_s_directory_of_templates(index, tmp_path, composable):
    title = {"type": "keyword", "ignore_above": 100}
    user = {"properties": {"name": {"type": "text", "fields": {"raw": {"type": "keyword"}}}}}
    versions = [
        {"mappings": {"properties": {"title": title}}, "settings": {"refresh_interval": "2s"}},
        {"mappings": {"properties": {"title": title, "user": user}}, "settings": {"refresh_interval": "2s"}},
        {
            "mappings": {"dynamic": "strict", "properties": {"title": title | {"ignore_above": 200}, "user": user}},
            "settings": {"refresh_interval": "9s"},
        },
    ]
    for number, body in enumerate(versions, 1):
        (tmp_path / f"v{number}").mkdir()
        body = {"index_patterns": [f"{index.name}*"]} | ({"template": body} if composable else body)
        (tmp_path / f"v{number}/index_template.json").write_text(json.dumps(body), encoding="utf-16")
    for number, body in enumerate(versions, 1):
        result = migrate(target(index), schema_dir=tmp_path, version=str(number))
        assert (result.store, result.versions) == (None, [str(number)])
        assert status(target(index), schema_dir=tmp_path).version == str(number)
        assert live(index)["mappings"] == body["mappings"]
        assert live(index)["settings"]["index.refresh_interval"] == body["settings"]["refresh_interval"]
    index.request("PUT", f"/{index.name}_next")
    assert live(index, "_next")["mappings"] == versions[-1]["mappings"]
    assert migrate(target(index), schema_dir=tmp_path).plan.stages == ()


def test_an_install_does_not_read_the_old_templates(index, tmp_path):
    for number in (1, 2, 3):
        properties = {f"field_{each}": {"type": "long"} for each in range(number)}
        template = {"index_patterns": [f"{index.name}*"], "mappings": {"properties": properties}}
        (tmp_path / f"v{number}").mkdir()
        (tmp_path / f"v{number}/index_template.json").write_text(json.dumps(template) if number > 1 else "{")
    assert migrate(target(index), schema_dir=tmp_path).versions == ["1", "2", "3"]
    assert migrate(target(index), schema_dir=tmp_path).plan.stages == ()

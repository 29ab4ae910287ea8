"""`create-index` and `drop-index`."""

import pytest

from tests.backends.elasticsearch.indices import LATEST, TEMPLATE, bundled, fields, live, stored_template
from tschema import TschemaError, create_index, drop_index


def test_create_twice_and_drop_twice(index, cli):
    assert cli("create-index", "--url", index.url).code == 0
    assert fields(live(index)).keys() == fields(stored_template(index)).keys() == fields(bundled(LATEST)).keys()
    again = cli("--url", index.server.url, "create-index", "--index", index.name)
    assert (again.code, "exists already" in again.err, "warning" in again.err) == (0, True, False), again
    assert (cli("drop-index", "--url", index.url).code, index.exists()) == (0, False)
    gone = cli("drop-index", "--url", index.url)
    assert (gone.code, "does not exist" in gone.err) == (1, True), gone


def test_the_template_on_the_server_decides_the_version(index):
    index.request("PUT", TEMPLATE, bundled(5))
    assert create_index(index.url)
    assert fields(live(index)) == fields(stored_template(index)) == fields(bundled(5))


def test_a_name_outside_the_template_s_patterns_still_gets_the_mapping_and_the_sort(index, servers, warnings):
    with servers["elasticsearch"].database(f"our_{index.name}") as ours:
        create_index(ours.url)
        found = live(ours)
    assert (fields(found).keys(), found["mappings"]["dynamic"]) == (fields(bundled(LATEST)).keys(), "false")
    assert found["settings"]["index.sort.order"] == ["desc"] * 3
    assert "only for temporal_visibility_v1*" in warnings[0]


def test_a_field_that_another_template_gives_the_wrong_type_is_an_error(index):
    mappings = {"properties": {"TaskQueue": {"type": "text"}}}
    index.request("PUT", "/_template/temporal_x", {"index_patterns": [index.name], "order": 9, "mappings": mappings})
    with pytest.raises(TschemaError, match="TaskQueue is text, not keyword"):
        create_index(index.url)


def test_an_index_that_exists_with_no_mapping_is_pointed_out(index, warnings):
    index.request("PUT", f"/{index.name}")
    assert not create_index(index.url)
    assert "run update-schema" in warnings[0]


def test_any_other_refusal_shows_the_server_s_reason(index):
    with pytest.raises(TschemaError, match=r"PUT /\w+ was refused with 400.*must be lowercase"):
        create_index(index.url + "_Upper")


@pytest.mark.parametrize("ending", ["*", ",other", "_alias"])
def test_only_one_index_named_in_full_is_dropped(index, ending):
    index.request("PUT", f"/{index.name}", {"aliases": {f"{index.name}_alias": {}}})
    with pytest.raises(TschemaError, match=r"name of one index|name the index itself"):
        drop_index(index.server.url, index.name + ending)
    assert index.exists()


@pytest.mark.parametrize(
    ("url", "name", "message"),
    [
        ("sqlite:dev.db", None, "use create-database"),
        ("{}/one", "two", "give only one"),
        ("{}", None, "no index is named"),
    ],
)
def test_a_target_that_is_not_one_index(index, url, name, message):
    with pytest.raises(TschemaError, match=message):
        create_index(url.format(index.server.url), name)

"""Reading a template gives the model that applying it and inspecting the index does, and drift is found exactly."""

import json
import random
from copy import deepcopy
from pathlib import Path

import pytest

from tests.backends.elasticsearch.indices import LATEST, TEMPLATE, bundled, create_like, fields, live, target
from tschema import diff
from tschema.backends import get_backend
from tschema.backends.elasticsearch.parser.parse import read_document
from tschema.compare.schemas import compare
from tschema.errors import FileError

BACKEND = get_backend("elasticsearch")
CATALOGUE = json.loads((Path(__file__).parent / "catalogue.json").read_text())
RESPELLED = json.loads((Path(__file__).parent / "respelled.json").read_text())


def parsed(document):
    return read_document(json.dumps(document), "template.json")


def inspected(index, suffix=""):
    with BACKEND.connect(target(index, suffix)) as connection:
        return BACKEND.inspect(connection)


def findings(expected, actual):
    """The drift, then the notes, each as change, name and attributes."""
    comparison = compare(expected, actual)
    assert comparison.unchecked == ()
    noted = [note.difference for note in comparison.notes if note.difference]
    return tuple(
        [(each.change, each.name if each.kind == "column" else "", *each.attributes) for each in differences]
        for differences in (comparison.differences, noted)
    )


def repair(index, expected, suffix):
    """Sends what can be sent. Gives the reasons for the rest."""
    comparison = compare(expected, inspected(index, suffix))
    noted = [note.difference for note in comparison.notes if note.difference]
    repairs = BACKEND.repair([*comparison.differences, *noted], comparison.expected, comparison.actual)
    for call in filter(None, (each.sql for each in repairs)):
        line, _, body = call.partition("\n")
        index.request(*line.split(), body)
    return [each.remark for each in repairs if not each.sql]


@pytest.mark.parametrize("version", range(LATEST + 1))
def test_every_bundled_version(index, version):
    create_like(index, bundled(version))
    assert findings(parsed(bundled(version)), inspected(index)) == ([], [])


def test_a_template_unlike_temporal_s_in_each_form_that_the_server_takes_or_gives(index):
    expected = parsed(CATALOGUE)
    inner = {key: CATALOGUE[key] for key in ("settings", "mappings")}
    composable = {"index_patterns": CATALOGUE["index_patterns"], "template": inner}
    index.request("PUT", TEMPLATE, CATALOGUE)
    index.request("PUT", f"/{index.name}")
    index.request("PUT", "/_index_template/temporal_new", composable)
    assert findings(expected, inspected(index)) == ([], [])
    assert findings(expected, parsed(composable)) == ([], [])
    for path in (TEMPLATE, f"{TEMPLATE}?flat_settings", "/_index_template/temporal_new", f"/{index.name}"):
        assert findings(expected, parsed(index.request("GET", path))) == ([], []), path
    assert findings(parsed(index.request("GET", f"/{index.name}/_mapping")), inspected(index)) == ([], [])
    assert findings(parsed(CATALOGUE["mappings"]), inspected(index)) == ([], [])


def test_what_the_server_shows_in_its_own_way_is_no_drift_and_can_be_sent_again(index):
    expected = parsed(RESPELLED)
    create_like(index, RESPELLED)
    assert findings(expected, inspected(index)) == ([], [])
    create_like(index, {"settings": RESPELLED["settings"]}, "_empty")
    assert repair(index, expected, "_empty") == []
    assert live(index, "_empty")["mappings"] == live(index)["mappings"]


@pytest.mark.parametrize(
    ("settings", "stated"),
    [
        ({}, {"type": "keyword", "null_value": "null"}),
        ({"mapping.ignore_malformed": True}, {"type": "long", "ignore_malformed": False}),
    ],
)
def test_a_parameter_that_only_looks_like_a_default_is_compared(index, settings, stated):
    create_like(index, {"settings": settings, "mappings": {"properties": {"a": {"type": stated["type"]}}}})
    expected = parsed({"settings": settings, "mappings": {"properties": {"a": stated}}})
    assert findings(expected, inspected(index)) == ([("changed", "a", f"options.{list(stated)[1]}")], [])


@pytest.mark.parametrize(
    ("settings", "plain", "stated"),
    [
        ({"mapping.ignore_malformed": True}, {"type": "long"}, {"ignore_malformed": True}),
        ({}, {"type": "date_nanos"}, {"format": "strict_date_optional_time_nanos||epoch_millis"}),
    ],
)
def test_a_file_may_state_what_the_other_side_has_by_default(settings, plain, stated):
    whole = parsed({"settings": settings, "mappings": {"properties": {"n": plain}}})
    mapping = parsed({"properties": {"n": plain | stated}})
    assert not compare(mapping, whole).differences
    assert not compare(whole, mapping).differences


def test_a_data_stream_has_not_drifted_from_its_template(index):
    inner = {"mappings": {"properties": {"a": {"type": "long"}}}}
    template = {"index_patterns": [index.name], "data_stream": {}, "template": inner}
    index.request("PUT", "/_index_template/temporal_stream", template)
    index.request("PUT", f"/_data_stream/{index.name}")
    try:
        assert findings(parsed(template), inspected(index))[0] == []
    finally:
        index.request("DELETE", f"/_data_stream/{index.name}")


def test_the_repair_script_builds_every_field(index):
    create_like(index, {"settings": CATALOGUE["settings"]})
    assert [reason[:16] for reason in repair(index, parsed(CATALOGUE), "")] == ["_source.excludes"]
    assert findings(parsed(CATALOGUE), inspected(index)) == ([("changed", "", "options._source.excludes")], [])


def field(path, value, *found, fixed=False):
    return ("mappings", "properties", *path.split("/")), value, ([found], []), fixed


def root(path, value, fixed=False):
    return ("mappings", *path.split("/")), value, ([("changed", "", f"options.{path.replace('/', '.')}")], []), fixed


def setting(path, value, name, fixed=False, note=False):
    found = [("changed", "", f"options.{name}")]
    return ("settings", *path.split("/")), value, ([], found) if note else (found, []), fixed


#: Where in the template, the new value (None removes it), what is found, and whether only reindexing undoes it.
MUTATIONS = [
    field("photo", None, "missing", "photo"),
    field("reviews/properties/stars", None, "missing", "reviews.stars"),
    field("title/fields", None, "missing", "title.raw"),
    field("maker.address.city", {"type": "text"}, "changed", "maker.address.city", "type", fixed=True),
    field("more", {"type": "long"}, "extra", "more", fixed=True),
    field("maker.more", {"type": "long"}, "extra", "maker.more", fixed=True),
    field("seen/type", "date", "changed", "seen", "type", fixed=True),
    field("reviews/type", "object", "changed", "reviews", "type", fixed=True),
    field("price/scaling_factor", 10, "changed", "price", "options.scaling_factor", fixed=True),
    field("added/format", None, "changed", "added", "options.format", fixed=True),
    field("secret/index", True, "changed", "secret", "options.index", fixed=True),
    field("sku/null_value", "none", "changed", "sku", "options.null_value", fixed=True),
    field("sku/meta", None, "changed", "sku", "options.meta"),
    field("code/path", "secret", "changed", "code", "options.path"),
    field("title/fields/raw/ignore_above", 10, "changed", "title.raw", "options.ignore_above"),
    field("title/search_analyzer", "simple", "changed", "title", "options.search_analyzer"),
    field("title/analyzer", "simple", "changed", "title", "options.analyzer", fixed=True),
    field("title/copy_to", None, "changed", "title", "options.copy_to"),
    field("weight/coerce", True, "changed", "weight", "options.coerce"),
    field("stock/ignore_malformed", None, "changed", "stock", "options.ignore_malformed"),
    field("tags/dynamic", False, "changed", "tags", "options.dynamic"),
    field("extras/enabled", True, "changed", "extras", "options.enabled", fixed=True),
    root("dynamic", None),
    root("date_detection", False),
    root("_meta", {"owner": "other"}),
    root("dynamic_templates", None),
    root("_source/excludes", ["photo"], fixed=True),
    root("_routing/required", True, fixed=True),
    setting("index.number_of_shards", 1, "number_of_shards", fixed=True),
    setting("index/refresh_interval", None, "refresh_interval"),
    setting("analysis/filter/short/min", 3, "analysis.filter.short.min", fixed=True),
    setting("default_pipeline", "enrich", "default_pipeline"),
    setting("max_result_window", 500, "max_result_window", note=True),
]


def mutated(template, path, value):
    holder = template = deepcopy(template)
    for key in path[:-1]:
        holder = holder[key]
    holder[path[-1]] = value
    if value is None:
        del holder[path[-1]]
    return template


@pytest.mark.parametrize(
    ("path", "value", "found", "fixed"), MUTATIONS, ids=["/".join(each[0][1:]) for each in MUTATIONS]
)
def test_one_change_is_one_finding_and_the_repair_undoes_it_or_says_why_not(index, path, value, found, fixed):
    expected = parsed(CATALOGUE)
    create_like(index, mutated(CATALOGUE, path, value))
    assert findings(expected, inspected(index)) == found
    assert ["_reindex" in reason for reason in repair(index, expected, "")] == [True] * fixed
    assert findings(expected, inspected(index)) == (found if fixed else ([], []))


def test_a_random_change_to_one_of_temporal_s_fields_is_drift_and_local_choices_are_not(index, thorough):
    generator, local = random.Random(7), bundled(LATEST)
    local["settings"]["index"] |= {"number_of_shards": 2, "auto_expand_replicas": "0-5"}
    fields(local)["CustomerId"] = {"type": "keyword"}
    # The sort needs its fields, and without both of the newest it would be an index of the version before.
    names = [name for name in fields(bundled(LATEST)) if name not in local["settings"]["index"]["sort.field"]]
    for number, name in enumerate(names if thorough else generator.sample(names, 6)):
        change, value = generator.choice([("missing", None), ("changed", {"type": "text"})])
        create_like(index, mutated(local, ("mappings", "properties", name), value), f"_{number}")
        result = diff(url=f"{index.url}_{number}")
        assert [(each.change, each.name) for each in result.differences] == [(change, name)]
        assert "custom search attribute" in str(result.notes)
        index.request("DELETE", f"/{index.name}_{number}")


def test_another_sort_order_is_drift_even_on_temporal_s_index(index):
    create_like(index, mutated(bundled(LATEST), ("settings", "index", "sort.order"), ["asc", "desc", "desc"]))
    assert [each.change for each in diff(url=index.url).differences] == ["changed"]
    assert findings(parsed(bundled(LATEST)), inspected(index)) == ([("changed", "", "options.sort.order")], [])


def test_fields_and_settings_that_a_component_template_may_hold_are_unchecked():
    template = {"index_patterns": ["a*"], "composed_of": ["base"], "template": {"mappings": {"properties": {"a": {}}}}}
    found = {"settings": {"sort.field": "b"}, "mappings": {"dynamic": False, "properties": {"b": {"type": "long"}}}}
    comparison = compare(parsed(template), parsed(found))
    assert [(each.change, each.name) for each in comparison.differences] == [("missing", "a")]
    assert [each.name for each in comparison.unchecked] == ["b"]


def test_a_console_request_with_comments_is_read_with_its_lines():
    text = """# Logs
        PUT _template/logs
        {
          "index_patterns": ["l*"], // all
          "mappings": {"_doc": {"properties": {
            "a": {"type": "long"}}}}}"""
    column = read_document(text, "t.json").tables["logs"].columns["a"]
    assert (column.type, column.location.line) == ("long", 6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ('{\n"mappings": {,}}', "t.json:2: is not valid JSON"),
        ("[]", "must be a JSON object"),
        ('{"name": "app"}', "is not an index template"),
        ('{"mappings": {},\n"settings": {"number_of_replicas": 0.0}}', "t.json:2: the server refuses 0.0"),
        ('{"properties": {"a": "long"}}', "a must be a JSON object"),
        ('{"properties": {"a": {},\n"a": {}}}', 't.json:2: the key "a" is given twice'),
        ('{"properties": {"a": ' * 2000, "nested more than"),
    ],
    ids=lambda text: text[:20],
)
def test_a_file_that_is_not_a_template(text, message):
    with pytest.raises(FileError, match=message):
        read_document(text, "t.json")


def paths_in(value, path=()):
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield (*path, key)
        yield from paths_in(inner, (*path, key))


def test_a_damaged_template_is_read_or_refused(thorough):
    generator, refused = random.Random(1), 0
    places = [(template, path) for template in (CATALOGUE, RESPELLED) for path in paths_in(template)]
    odd = [None, [], [None], [{}], {}, {"": {}}, {"a": None}, "", "[", ".", 1e308, -1, True, {"properties": {".": {}}}]
    for _ in range(5000 if thorough else 300):
        try:
            damaged = parsed(mutated(*generator.choice(places), generator.choice(odd)))
        except FileError:
            refused += 1
            continue
        for one, other in ((damaged, parsed(CATALOGUE)), (parsed(CATALOGUE), damaged)):
            comparison = compare(one, other)
            repairs = BACKEND.repair(comparison.differences, comparison.expected, comparison.actual)
            assert bool(repairs) == bool(comparison.differences)
    assert refused

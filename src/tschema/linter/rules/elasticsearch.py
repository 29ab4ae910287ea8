"""Index templates and mappings."""

from collections.abc import Iterator, Mapping

from tschema.backends.elasticsearch.mappings import MULTI_FIELD
from tschema.backends.elasticsearch.parser.parse import COMPOSED
from tschema.linter.rule import ELASTICSEARCH, Example, Problem, Rule
from tschema.linter.steps import Step
from tschema.linter.subject import Subject
from tschema.model.table import Table

_LIMITS = {"total_fields": 1000, "depth": 20, "nested_fields": 50}
_FIXED_SETTINGS = ("number_of_shards", "sort.field", "sort.order", "sort.mode", "sort.missing")


def _mapping(properties: str, dynamic: str = '"dynamic": "strict", ', settings: str = "") -> str:
    opening = f'"settings": {{{settings}}},\n ' if settings else ""
    return f'{{{opening}"mappings": {{{dynamic}"properties": {{{properties}}}}}}}'


_TITLE = '"title": {"type": "text"}'


@Rule(
    "es-dynamic-mapping",
    "Documents can add fields",
    ELASTICSEARCH,
    "warning",
    why="The first document to bring a field fixes its type for good, and stray keys can use up the field limit.",
    fix="Set dynamic to strict, which rejects unknown fields, or to false, which stores them without indexing.",
    quiet="`dynamic` is false, strict or runtime, or the template is `composed_of` components, which may set it.",
    example=Example(_mapping(_TITLE, dynamic=""), _mapping(_TITLE)),
)
def es_dynamic_mapping(subject: Subject) -> Iterator[Problem]:
    """`dynamic` is true or absent at the top of a mapping."""
    if COMPOSED in subject.schema.options:
        return
    for table in subject.tables:
        if table.options.get("dynamic", "true") == "true" and table.options.get("enabled") != "false":
            yield Problem(f"{table.name} maps any new field that a document brings.", table.name)


@Rule(
    "es-field-limit",
    "Mapping is near a limit",
    ELASTICSEARCH,
    "warning",
    why="At the limit, the server rejects each mapping change and each document that needs a new field.",
    fix="Remove fields that are not searched, or map a subtree with arbitrary keys as one flattened field.",
    quiet="Each count is below `percent` of the index's own limit.",
    example=Example(
        _mapping(_TITLE, settings='"mapping.total_fields.limit": 1'),
        _mapping(_TITLE, settings='"mapping.total_fields.limit": 100'),
    ),
    thresholds={"percent": 80},
)
def es_field_limit(subject: Subject) -> Iterator[Problem]:
    """The number of fields (objects, multi-fields and aliases count), their depth or the number of nested fields
    reaches `percent` of its limit. The default limits are 1,000, 20 and 50."""
    for table in subject.tables:
        fields = table.columns.values()
        depths = (
            field.name.count(".") + 1 + (field.type in ("object", "nested"))
            for field in fields
            if MULTI_FIELD not in field.options
        )
        for name, used, what in (
            ("total_fields", len(fields), "fields"),
            ("depth", max(depths, default=0), "levels"),
            ("nested_fields", sum(field.type == "nested" for field in fields), "nested fields"),
        ):
            stated = table.options.get(f"mapping.{name}.limit", "")
            limit = int(stated) if stated.isascii() and stated.isdigit() and len(stated) < 19 else _LIMITS[name]
            if used and used * 100 >= limit * subject.thresholds["percent"]:
                yield Problem(f"{table.name} uses {used:,} of its {limit:,} {what}.", table.name, name=name)


@Rule(
    "es-costly-option",
    "Costly mapping option",
    ELASTICSEARCH,
    "warning",
    why="fielddata loads all of a field's terms into the heap. Without _source, no document can be updated or "
    "reindexed, so the mapping can never change.",
    fix="Sort and aggregate on a keyword sub-field instead.",
    quiet="Both are left at their defaults.",
    example=Example(
        _mapping('"title": {"type": "text", "fielddata": true}'),
        _mapping('"title": {"type": "text", "fields": {"raw": {"type": "keyword"}}}'),
    ),
)
def es_costly_option(subject: Subject) -> Iterator[Problem]:
    """A text field has `fielddata` on, or `_source` is disabled."""
    for table in subject.tables:
        if table.options.get("_source.enabled") == "false":
            fix = "Keep _source, and save disk with the best_compression codec."
            yield Problem(f"{table.name} does not store _source.", table.name, name="_source", fix=fix)
        for field in table.columns.values():
            if field.options.get("fielddata") == "true":
                yield Problem(f"{field.name} in {table.name} has fielddata on.", table.name, (field.name,))


@Rule(
    "es-no-replicas",
    "No replicas",
    ELASTICSEARCH,
    "warning",
    why="Each shard has one copy, so losing a node loses data, and restarting one makes searches fail.",
    fix="Set number_of_replicas to 1 or more, or auto_expand_replicas to 0-1 if it must also run on one node.",
    quiet="`auto_expand_replicas` allows one replica or more.",
    example=Example(
        _mapping(_TITLE, settings='"number_of_replicas": 0'),
        _mapping(_TITLE, settings='"number_of_replicas": 0, "auto_expand_replicas": "0-2"'),
    ),
)
def es_no_replicas(subject: Subject) -> Iterator[Problem]:
    """`number_of_replicas` is 0."""
    for table in subject.tables:
        most = table.options.get("auto_expand_replicas", "false").rpartition("-")[2]
        if most == "0" or (most == "false" and table.options.get("number_of_replicas") == "0"):
            yield Problem(f"{table.name} has no replicas.", table.name)


@Rule(
    "es-mapping-conflict",
    "Template change cannot reach an existing index",
    ELASTICSEARCH,
    "error",
    why="The server refuses this change on an index that exists, so old and new indices would disagree.",
    fix="Create a new index from the template, reindex into it, and move the alias.",
    quiet="Fields are only added.",
    example=Example(
        _mapping('"title": {"type": "keyword"}'), _mapping(f'{_TITLE}, "tag": {{"type": "keyword"}}'), _mapping(_TITLE)
    ),
    group="migration",
)
def es_mapping_conflict(step: Step) -> Iterator[Problem]:
    """The next template changes a field's type or analyzer, the index sort or the number of shards."""
    start, end = step.start.tables, step.change.end.tables
    for new in end.values():
        for old in [start[new.name]] if new.name in start else start.values() if len(end) == 1 else ():
            yield from _conflicts(old, new, step.start.live)


def _conflicts(old: Table, new: Table, live: bool) -> Iterator[Problem]:
    for name in (name for name in new.columns if name in old.columns):
        was, now = old.columns[name], new.columns[name]
        for what, before, after in (
            ("type", was.type, now.type),
            ("analyzer", was.options.get("analyzer", "default"), now.options.get("analyzer", "default")),
        ):
            if before != after:
                detail = f"The {what} of {name} changes from {before} to {after}."
                yield Problem(detail, new.name, (name,), location=now.location)
                break
    # Operators size a live index as they see fit.
    for setting in _FIXED_SETTINGS[1:] if live else _FIXED_SETTINGS:
        before, after = _setting(old.options, setting), _setting(new.options, setting)
        if before != after:
            yield Problem(f"{setting} changes from {before} to {after}.", new.name, (), setting, new.location)


def _setting(options: Mapping[str, str], name: str) -> str:
    return options.get(name, "1" if name == "number_of_shards" else "none")

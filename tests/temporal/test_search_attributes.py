"""Every generated column reads its own search attribute, with the type that the server expects."""

import json
from datetime import datetime
from decimal import Decimal

import pytest

from tests.temporal.rows import columns, insert_run
from tests.temporal.stores import MYSQL_VISIBILITY, POSTGRESQL_VISIBILITY, SQLITE, SQLITE_VISIBILITY, apply_files


def slots(kind, custom, chasm):
    names = [f"{kind}{number:02}" for number in range(1, custom + 1)]
    return names + [f"Temporal{kind}{number:02}" for number in range(1, chasm + 1)]


KINDS = {
    "bool": ["TemporalSchedulePaused", *slots("Bool", 3, 2)],
    "datetime": ["TemporalScheduledStartTime", *slots("Datetime", 3, 2)],
    "double": slots("Double", 3, 2),
    "int": ["TemporalExternalPayloadSizeBytes", "TemporalExternalPayloadCount", *slots("Int", 3, 2)],
    "keyword": [
        "BatcherUser",
        "TemporalScheduledById",
        "TemporalNamespaceDivision",
        "TemporalWorkerDeploymentVersion",
        "TemporalWorkflowVersioningBehavior",
        "TemporalWorkerDeployment",
        "TemporalLowCardinalityKeyword01",
        *slots("Keyword", 10, 4),
    ],
    "text": slots("Text", 3, 0),
    "list": [
        "TemporalChangeVersion",
        "BinaryChecksums",
        "BuildIds",
        "TemporalPauseInfo",
        "TemporalReportedProblems",
        "TemporalUsedWorkerDeploymentVersions",
        *slots("KeywordList", 3, 2),
    ],
}
KIND_OF = {name: kind for kind, names in KINDS.items() for name in names}
# What the server writes, and what each backend must then hold in the column.
CASES = {
    "bool": (True, {}),
    "datetime": (
        "2024-01-02T03:04:05.25+02:00",
        {
            "postgresql": datetime(2024, 1, 2, 1, 4, 5, 250000),
            "mysql": datetime(2024, 1, 2, 1, 4, 5, 250000),
            "sqlite": "2024-01-02 01:04:05.250+00:00",
        },
    ),
    "double": (-12.125, {"postgresql": Decimal("-12.125"), "mysql": Decimal("-12.125")}),
    "int": (2**53 + 1, {}),
    "keyword": ("Zoë's order/7", {}),
    "text": ("late parcel", {"postgresql": "'late' 'parcel'"}),
    "list": (["v1", "build 2"], {"mysql": json.dumps(["v1", "build 2"]), "sqlite": '["v1","build 2"]'}),
}


@pytest.fixture(
    scope="module",
    params=[
        (store, built_from)
        for store in (MYSQL_VISIBILITY, POSTGRESQL_VISIBILITY, SQLITE_VISIBILITY)
        for built_from in ("full file", "versions")
    ],
    ids=lambda param: f"{param[0].backend}-{param[1]}",
)
def visibility(request, new_module_database):
    store, built_from = request.param
    database = new_module_database(store.backend)
    if built_from == "full file":
        apply_files(database, store.full_file)
    else:
        versioned = SQLITE if store == SQLITE_VISIBILITY else store
        versioned.migrate(database, versioned.latest)
    return database


def generated_values(database, runs):
    """Insert runs, by id. For each, give the generated columns that are not null, by lower-case name."""
    values = {run_id: {} for run_id in runs}
    for table, names in columns(database, generated=True).items():
        database.execute(*(insert_run(run_id, attributes, table) for run_id, attributes in runs.items()))
        for run_id, *row in database.query(f"SELECT RTRIM(run_id), {', '.join(names)} FROM {table}"):
            if run_id in runs:
                values[run_id] |= {
                    name.lower(): value for name, value in zip(names, row, strict=True) if value is not None
                }
    return values


def test_there_is_a_column_for_each_attribute(visibility):
    found = [name.lower() for names in columns(visibility, generated=True).values() for name in names]

    assert sorted(found) == sorted(name.lower() for name in KIND_OF)


def test_an_attribute_fills_its_own_column_and_no_other(visibility):
    runs, expected = {}, {}
    for name, kind in KIND_OF.items():
        written, held = CASES[kind]
        runs[name] = {name: written}
        expected[name] = {name.lower(): held.get(visibility.backend, written)}

    assert generated_values(visibility, runs) == expected


def test_a_run_without_known_attributes_has_only_nulls(visibility):
    runs = {"null": None, "empty": {}, "unknown": {"CustomerId": "7"}}

    assert generated_values(visibility, runs) == {"null": {}, "empty": {}, "unknown": {}}


def test_one_instant_is_stored_alike_whatever_its_offset(visibility):
    spellings = ["2024-01-01T00:15:00Z", "2024-01-01T05:45:00+05:30", "2023-12-31T16:15:00-08:00"]

    values = generated_values(visibility, {text: {"Datetime01": text} for text in spellings})

    assert {str(row["datetime01"])[:19] for row in values.values()} == {"2024-01-01 00:15:00"}

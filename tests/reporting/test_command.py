"""`tschema report` as a user runs it."""

import json

import pytest

from tests.reporting.support import SHOP, SHOP_CONFIG, write_versions


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop.sql").write_text(SHOP)
    (tmp_path / "tschema.yaml").write_text(SHOP_CONFIG)
    return tmp_path


def test_it_writes_temporals_report(cli, tmp_path):
    result = cli("report", "postgresql", "-o", "docs/schema.html", cwd=tmp_path)
    assert (result.code, result.out) == (0, ""), result
    assert "38 tables, 297 columns, 0 foreign keys, 9 domains; 0 errors, 0 warnings, 55 notes" in result.err
    assert [file.name for file in (tmp_path / "docs").iterdir()] == ["schema.html"]


@pytest.mark.parametrize(("name", "start"), [("a.HTML", "<!doctype html>"), ("a.md", "# Shop"), ("a.json", "{")])
def test_the_same_input_gives_the_same_bytes_whatever_it_finds(cli, shop, name, start):
    written = []
    for seed, zone in (("1", "UTC"), ("2", "Pacific/Kiritimati")):
        env = {"SOURCE_DATE_EPOCH": "1700000000", "PYTHONHASHSEED": seed, "TZ": zone}
        result = cli("report", "shop.sql", "-o", name, cwd=shop, env=env)
        assert result.code == 0 and "1 error" in result.err, result
        written.append((shop / name).read_bytes())
    assert written[0] == written[1]
    assert written[0].decode().startswith(start) and b"2023-11-14" in written[0]


def test_without_a_file_it_prints_the_report_alone(cli, tmp_path):
    result = cli("report", "-", "--format", "json", "--title", "Piped", input=SHOP, cwd=tmp_path)
    assert (result.json["title"], result.json["summary"]["tables"]) == ("Piped", 6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["shop.sql"], "-o schema.html"),
        (["-o", "kept.html"], "nothing to report on"),
        (["shop.sql", "-o", "a.pdf"], ".html, .md or .json"),
        (["shop.sql", "-o", "."], "is a directory"),
        (["shop.sql", "-o", "shop.sql/a.html"], "cannot be written"),
        (["shop.sql", "-o", "./shop.sql", "--format", "markdown"], "one of the report's sources"),
        (["v", "-o", "v/versioned/v1.0/manifest.json"], "one of the report's sources"),
        (["absent.sql", "-o", "kept.html"], "no such file"),
        (["sqlite:absent.db", "-o", "kept.html"], "absent.db"),
        (["shop.sql", "-o", "kept.html", "--table", "nothing*"], "no table"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(cli, shop, arguments, message):
    write_versions(shop / "v", SHOP)
    (shop / "kept.html").write_text("an earlier report")

    def files():
        return {file: file.read_bytes() for file in shop.rglob("*") if file.is_file()}

    before = files()
    result = cli("report", *arguments, cwd=shop)
    assert result.code == 1 and message in result.err, result
    assert files() == before


def test_a_url_beside_a_source_is_said_to_be_unused(cli, shop):
    result = cli("report", "shop.sql", "--url", "sqlite:absent.db", "--format", "json", cwd=shop)
    assert result.code == 0 and "--url is not used" in result.err, result
    assert not result.json["live"]


def test_a_bad_date_is_refused(cli, shop):
    result = cli("report", "shop.sql", "-o", "a.json", cwd=shop, env={"SOURCE_DATE_EPOCH": "yesterday"})
    assert result.code == 1 and "SOURCE_DATE_EPOCH" in result.err, result


def test_it_reads_the_database_in_the_variable_and_leaves_it_alone(cli, sqlite, tmp_path):
    sqlite.execute("CREATE TABLE notes (id INTEGER PRIMARY KEY)")
    result = cli("report", "-o", "a.json", cwd=tmp_path, env={"TSCHEMA_URL": sqlite.url})
    assert result.code == 0, result
    assert json.loads((tmp_path / "a.json").read_text())["live"]
    assert list(sqlite.tables()) == ["notes"]

"""No argument is dropped in silence."""

import pytest


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("migrate --url sqlite:a.db --url sqlite:b.db", "--url is given more than once"),
        ("--url=sqlite:a.db --url sqlite:b.db migrate", "--url is given more than once"),
        ("--url sqlite:a.db migrate --url sqlite:b.db", "both before the command and after it"),
        ("migrate --url sqlite:a.db -v 0.2 --version=0.3", "--version is given more than once"),
        ("migrate --url sqlite:a.db -d one -dtwo", "--schema-dir is given more than once"),
        ("migrate --url sqlite:a.db --merge --no-merge", "contradict each other"),
        ("status --url sqlite:a.db --format json --format text", "--format is given more than once"),
        ("status --url sqlite:a.db --password-file a --password-file b", "--password-file is given more than once"),
        ("status sqlite:a.db sqlite:b.db", "error: sqlite:b.db is one argument too many"),
        ("status mysql://u:hush@a.invalid/a mysql://u:hush@b.invalid/b", "@b.invalid/b is one argument too many"),
    ],
)
def test_two_values_for_one_are_refused(arguments, words, cli, tmp_path):
    result = cli(*arguments.split(), cwd=tmp_path)

    assert (result.code, words in result.err, "hush" in result.err) == (1, True, False), result
    assert not list(tmp_path.iterdir())


def test_one_value_twice_and_options_that_add_up_are_taken(cli, tmp_path):
    assert cli("migrate", *["--url", "sqlite:a.db", "--dry-run"] * 2, cwd=tmp_path).code == 0
    assert cli("diff", "sqlite", "sqlite", "--ignore", "a", "--ignore", "b").code == 0


def test_temporals_tool_takes_the_last_value_and_says_so(cli, tmp_path):
    arguments = ["--pl", "sqlite", "--db", "a.db", "--db", "b.db", "setup-schema", "-v", "0.0"]

    result = cli(*arguments, program="temporal-sql-tool", cwd=tmp_path)

    assert (result.code, "--db is given more than once" in result.err) == (0, True), result
    assert [path.name for path in tmp_path.iterdir()] == ["b.db"]

"""The repair script as text. What its statements do is tested with each backend."""

import re

import tschema
from tschema.drift.formats.sql import terminated

ROUTINES = """
CREATE TABLE t (a int, b text);
DELIMITER //
CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW BEGIN SET NEW.a = {}; SET NEW.b = ';;\\n'; END//
DELIMITER ;
CREATE VIEW v AS SELECT a FROM t;
"""


def test_a_body_with_semicolons_gets_a_delimiter(mysql, tmp_path):
    file, script = tmp_path / "schema.sql", tmp_path / "repair.sql"
    for value in (1, 2):
        file.write_text(ROUTINES.format(value))
        text = tschema.diff(file, mysql.url).repair_script()
        script.write_text(re.sub(r"(?m)^-- ", "", text) if text.startswith("-- -- ") else text)
        assert "\nDELIMITER ;;;\n" in script.read_text()
        tschema.setup_schema(mysql.url, schema_file=script, disable_versioning=True)
        assert tschema.diff(file, mysql.url).differences == ()


def test_a_comment_does_not_swallow_the_delimiter():
    assert terminated("SELECT 1 -- one", "postgresql") == "SELECT 1 -- one\n;"
    assert terminated("SELECT '--'", "postgresql") == "SELECT '--';"

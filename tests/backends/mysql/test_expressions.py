"""What the server makes of an expression is no drift, and another expression is."""

import pytest

from tests.backends.mysql.roundtrip import findings, inspect, mismatches, parse, run
from tschema.compare.schemas import compare

COLUMNS = (
    "a int, b int, f double, s varchar(40), l varchar(40) CHARSET latin1, d datetime(3), j json, `end` int, g point"
)

OPERATORS = r"""
a + b * 2 - -1 ; (a + b) * 2 ; a - (b - 1) ; +a ; - -a ; ~a ; a DIV 2 ; a MOD 2 ; a % b / 3 ; a << 1 | b & 2 ^ 3 >> 1
a != b ; a <=> b ; NOT a ; !a ; NOT NOT a ; NOT NOT a > 1 ; NOT a = b ; NOT (a < b) ; NOT a <=> b ; !a + 1 ; 0 = a
0 <> a ; a && b ; a || b ; a AND b AND f ; a AND (b AND f) ; (a OR b) OR f ; a OR b AND f ; a XOR b ; NOT (a XOR b)
NOT (a > 1 XOR b) ; NOT (a AND b > 1) ; NOT (a OR NOT b) ; NOT 0 = a ; NOT 0 <> a ; a AND 0 <> b ; a AND 0 = b
NOT (0 < a) ; a AND TRUE ; a IS NULL ; NOT a IS NULL ; NOT (a IS NOT NULL) ; a IS TRUE ; a IS NOT FALSE ; NOT a IS TRUE
a > 1 IS FALSE ; a IS UNKNOWN ; a IN (1) ; a NOT IN (1) ; a IN (1, 2) ; NOT a IN (1, 2) ; NOT a NOT IN (1, 2)
(a, b) IN ((1, 2), (3, 4)) ; (a, b) IN ((1, 2)) ; (a, b) = (1, 2) ; ROW(a, b) < ROW(1, 2) ; a BETWEEN 1 AND 2
a NOT BETWEEN b AND b + 1 AND f ; NOT a BETWEEN 1 AND 2 ; s LIKE 'a%' ; s NOT LIKE 'a\_b' ; s LIKE 'a|%' ESCAPE '|'
s REGEXP '^\\d+$' ; s NOT RLIKE 'x' ; s SOUNDS LIKE 'x' ; a MEMBER OF (j) ; j->'$.a' ; j->>"$.a" ; s COLLATE utf8mb4_bin
BINARY s ; BINARY s = 'a' ; `end` + 1 ; t.a + 1 ; A + B ; CASE a WHEN 1 THEN 'x' ELSE 'y' END
CASE WHEN a THEN 1 WHEN b > 1 THEN `end` END ; CASE WHEN a THEN 1 ELSE NULL END ; d + INTERVAL 1 DAY
INTERVAL a + 1 HOUR + d ; d - INTERVAL '1:2' HOUR_MINUTE ; d + INTERVAL (a) MONTH ; INTERVAL(a, 1, 2) ; 'it''s'
"say \"hi\"" ; 'a\\b\n\t\0' ; 'é€' ; 'a' 'b' ; N'x' ; _latin1'x' ; _binary'x' ; x'41' ; 0x41 ; b'1000001' ; '' ; 1.50
.5 ; 1e3 ; 007 ; 1. ; 18446744073709551616 ; TRUE ; NULL ; DATE '2020-1-2' ; TIMESTAMP '2020-01-02 3:04:05'
TIME '1:02:03' ; d > '2020-01-01' ; a = '1' ; concat(l, s) ; concat(l, 'x') ; l = 'x' ; l = 'é' ; concat(l, 'é')
l IN ('a', 'b') ; concat(a, s)
"""

CALLS = r"""
CAST(a AS CHAR) ; CAST(a AS CHAR(4) CHARACTER SET latin1) ; CAST(a AS NCHAR(3)) ; CAST(s AS BINARY)
CAST(s AS BINARY(4)) ; CAST(s AS SIGNED INTEGER) ; CAST(s AS UNSIGNED INT) ; CAST(s AS DECIMAL) ; CAST(s AS DECIMAL(5))
CAST(s AS DECIMAL(5, 2)) ; CAST(s AS DATETIME(0)) ; CAST(s AS DATETIME(3)) ; CAST(s AS DATE) ; CAST(s AS TIME)
CAST(s AS JSON) ; CAST(s AS REAL) ; CAST(s AS FLOAT(30)) ; CAST(s AS FLOAT) ; CONVERT(s, CHAR)
CONVERT(s USING utf8) ; CAST(a AS CHAR ASCII) ; substring(s, 1, 2) ; substring(s FROM 1 FOR 2) ; mid(s, 1, 2)
substr(s FROM 2) ; lcase(s) ; ucase(s) ; character_length(s) ; octet_length(s) ; position('a' IN s) ; instr(s, 'a')
locate('a', s, 2) ; trim(s) ; trim('x' FROM s) ; trim(LEADING 'x' FROM s) ; trim(TRAILING 'x' FROM s)
trim(BOTH 'x' FROM s) ; ltrim(s) ; rtrim(s) ; ascii(s) ; bin(a) ; oct(a) ; hex(a) ; unhex(s) ; bit_length(s)
char(a, b) ; char(a USING utf8mb4) ; concat_ws('-', s, a) ; elt(a, 'x', 'y') ; export_set(a, 'y', 'n') ; field(s, 'a')
find_in_set(s, 'a,b') ; format(f, 2) ; to_base64(s) ; from_base64(s) ; insert(s, 1, 2, 'x') ; left(s, 1) ; right(s, 1)
lpad(s, 3, '0') ; rpad(s, 3, '0') ; make_set(a, 'x') ; ord(s) ; quote(s) ; repeat(s, 2) ; replace(s, 'a', 'b')
reverse(s) ; soundex(s) ; space(a) ; strcmp(s, 'a') ; substring_index(s, '.', 1) ; regexp_like(s, 'a', 'i')
regexp_instr(s, 'a') ; regexp_substr(s, 'a') ; regexp_replace(s, 'a', 'b') ; weight_string(s) ; abs(f) ; ceil(f)
floor(f) ; round(f) ; round(f, 2) ; truncate(f, 1) ; mod(a, 2) ; power(f, 2) ; sqrt(f) ; exp(f) ; ln(f) ; log(f)
log(2, f) ; log2(f) ; log10(f) ; sign(f) ; sin(f) ; cot(f) ; atan(f, 2) ; atan2(f, 2) ; degrees(f) ; radians(f) ; pi()
conv(s, 16, 2) ; crc32(s) ; bit_count(a) ; greatest(a, b) ; least(a, b) ; coalesce(a, b, 0) ; ifnull(a, 0)
nullif(a, 0) ; if(a, 1, 2) ; if(a > 1 AND b, 1, 2) ; if(NOT a, 1, 2) ; isnull(a) ; NOT isnull(a) ; NOT ifnull(a, 0)
md5(s) ; sha1(s) ; sha(s) ; sha2(s, 256) ; inet_aton(s) ; inet_ntoa(a) ; inet6_aton(s) ; is_ipv4(s) ; is_uuid(s)
uuid_to_bin(s) ; bin_to_uuid(s, 1) ; date(d) ; time(d) ; timestamp(d) ; timestamp(d, '1:00') ; year(d) ; month(d)
day(d) ; dayofweek(d) ; weekday(d) ; dayofyear(d) ; hour(d) ; minute(d) ; second(d) ; microsecond(d) ; quarter(d)
week(d) ; week(d, 1) ; weekofyear(d) ; yearweek(d) ; dayname(d) ; monthname(d) ; last_day(d) ; to_days(d)
to_seconds(d) ; from_days(a) ; datediff(d, '2020-01-01') ; timediff(d, d) ; date_add(d, INTERVAL 1 DAY)
date_sub(d, INTERVAL a WEEK) ; adddate(d, 1) ; subdate(d, INTERVAL 1 YEAR) ; addtime(d, '1:00') ; subtime(d, '1:00')
timestampadd(MINUTE, a, d) ; timestampdiff(SQL_TSI_DAY, d, d) ; extract(YEAR_MONTH FROM d) ; makedate(a, b)
maketime(a, b, 1) ; date_format(d, '%Y') ; time_format(d, '%H') ; str_to_date(s, '%Y') ; from_unixtime(a)
from_unixtime(a, '%Y') ; sec_to_time(a) ; time_to_sec(d) ; period_add(a, b) ; period_diff(a, b)
get_format(DATE, 'ISO') ; convert_tz(d, '+00:00', s) ; json_array(a, 1) ; json_object('a', a) ; json_valid(s)
NOT json_valid(s) ; json_length(j) ; json_length(j, '$.a') ; json_type(j) ; json_contains(j, '1')
json_contains_path(j, 'one', '$.a') ; json_keys(j) ; json_set(j, '$.a', TRUE) ; json_overlaps(j, j)
json_schema_valid('{}', j) ; json_quote(s) ; json_search(j, 'one', 'a') ; json_value(j, '$.a')
json_value(j, '$.a' RETURNING UNSIGNED) ; json_value(j, '$.a' RETURNING CHAR(9) DEFAULT 'x' ON EMPTY)
json_value(j, '$.a' RETURNING DECIMAL(4, 2) NULL ON EMPTY ERROR ON ERROR) ; point(a, b) IS NULL ; st_x(g) ; st_aswkt(g)
st_srid(g) ; st_astext(st_geometryfromtext(s)) ; st_astext(st_pointfromtext(s)) ; mbrcontains(g, g)
st_distance_sphere(g, g)
"""

CHANGED = [
    ("s = 'a'", "s = 'A'"), ("s = 'a'", "s = 'a '"), ("a > 1", "a > 2"), ("a > 1", "a >= 1"), ("a > 1", "b > 1"),
    ("a > 1", "a > -1"), ("a > 1", "a > '1'"), ("f > 1.5", "f > 1.05"), ("a - b - 1", "a - (b - 1)"), ("a - b",
    "b - a"),
    ("a AND b OR f", "a AND (b OR f)"), ("a IN (1, 2)", "a IN (1, 3)"), ("a IN (1, 2)", "a NOT IN (1, 2)"),
    ("a IS NULL", "a IS NOT NULL"), ("j->'$.a' = 1", "j->>'$.a' = 1"), ("j->'$.a' = 1", "j->'$.A' = 1"),
    ("lower(s)", "upper(s)"), ("round(f)", "round(f, 1)"), ("CAST(s AS CHAR(4))", "CAST(s AS CHAR(5))"),
    ("CAST(s AS CHAR)", "CAST(s AS BINARY)"), ("d + INTERVAL 1 DAY", "d + INTERVAL 1 HOUR"), ("s LIKE 'a\\_'",
    "s LIKE 'a_'"),
    ("trim(LEADING 'x' FROM s)", "trim(TRAILING 'x' FROM s)"), ("s = 'é'", "s = 'e'"), ("week(d)", "week(d, 3)"),
    ("s COLLATE utf8mb4_bin", "s"), ("CASE WHEN a THEN 1 END", "CASE WHEN a THEN 1 ELSE 0 END"),
    ("CONVERT(s USING latin1)", "CONVERT(s USING ascii)"), ("CONVERT(s USING latin1)", "s"),
]  # fmt: skip


def listed(text):
    return [item.strip() for line in text.strip().splitlines() for item in line.split(" ; ")]


def table_generating(expressions):
    generated = (f"c{number} text AS ({expression})" for number, expression in enumerate(expressions))
    return f"CREATE TABLE t ({COLUMNS}, {', '.join(generated)})"


@pytest.mark.parametrize("expressions", [OPERATORS, CALLS], ids=["operators", "calls"])
def test_generated_columns(mysql, expressions):
    assert mismatches(mysql, table_generating(listed(expressions))) == []


@pytest.mark.parametrize("expressions", [OPERATORS, CALLS], ids=["operators", "calls"])
def test_columns_of_a_view(mysql, expressions):
    views = [f"CREATE VIEW v{n} AS SELECT {expression} AS c FROM t" for n, expression in enumerate(listed(expressions))]
    assert mismatches(mysql, ";".join([f"CREATE TABLE t ({COLUMNS})", *views])) == []


def test_defaults_checks_and_indexes(mysql):
    sql = f"""
        CREATE TABLE t (
            {COLUMNS},
            c1 datetime DEFAULT (CURRENT_TIMESTAMP), c2 datetime(3) DEFAULT (localtime(3) + INTERVAL 1 DAY),
            c3 date DEFAULT (CURRENT_DATE), c4 time DEFAULT (current_time()), c5 datetime DEFAULT (UTC_TIMESTAMP),
            c6 binary(16) DEFAULT (uuid_to_bin(uuid())), c7 json DEFAULT ('[]'), c8 int DEFAULT (NULL),
            c9 double DEFAULT (rand() * 2), c10 text DEFAULT ('it''s é\\\\'), c11 bigint DEFAULT (unix_timestamp()),
            c12 int DEFAULT ((a + 1)), c13 datetime DEFAULT (now(0)), c14 bool DEFAULT (TRUE),
            CHECK (NOT a), CHECK (a AND b), CHECK (s IN ('é', 'x''y')), CHECK (json_valid(s)), CHECK (l <> ''),
            CHECK ((a > 0)), CHECK (isnull(a) XOR isnull(b)),
            INDEX ((lower(s))), INDEX (a, (CAST(j->'$.a' AS UNSIGNED ARRAY))), INDEX ((a + b) DESC),
            INDEX ((CAST(j->>'$.b' AS CHAR(9)) COLLATE utf8mb4_bin)), INDEX ((CAST(j AS DATE ARRAY)))
        );
        ALTER TABLE t COMMENT 'read and written again', ADD COLUMN z int, ALGORITHM = COPY
    """
    assert mismatches(mysql, sql) == []


def test_another_expression_is_drift(mysql):
    sides = [*zip(*CHANGED, strict=True)]
    for ours, theirs in (sides, sides[::-1]):
        run(mysql, "DROP TABLE IF EXISTS t;" + table_generating(theirs))
        comparison = compare(parse(table_generating(ours)), inspect(mysql.url))
        found = {difference.name for difference in comparison.differences if difference.attributes == ("generated",)}
        assert [pair for number, pair in enumerate(CHANGED) if f"c{number}" not in found] == []


def test_an_expression_too_deep_to_read_is_unchecked():
    def schema(padding):
        return parse(f"CREATE TABLE t (a int, CHECK ({'(' * 900}a{padding}{')' * 900} > 0))")

    (finding,) = findings(schema(""), schema(" + 0"))
    assert "may or may not mean the same" in finding

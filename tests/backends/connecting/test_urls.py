"""URLs as people paste them, and where passwords come from. Nothing here connects."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.backends.connecting.contract import PASSWORD, assert_no_password
from tschema import TschemaError
from tschema.backends.base.client.secrets import password_for
from tschema.backends.base.client.target import Target
from tschema.backends.url import parse_url
from tschema.model.events import listening

PLAIN, VERIFIED, UNVERIFIED = {"tls": "false"}, {"tls": "true"}, {"tls": "true", "tls_verify": "false"}


@pytest.fixture(autouse=True)
def no_address_in_variables(monkeypatch):
    for name in ("PGHOST", "PGHOSTADDR", "PGPORT", "PGSERVICE", "MYSQL_TCP_PORT"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("postgres://u:p@h/d", ("postgresql", "u", "p", ("h",), 5432, "d")),
        ("postgresql+psycopg://u@[::1]:6432/d%20b", ("postgresql", "u", None, ("::1",), 6432, "d b")),
        ("jdbc:postgresql://h/d?user=u&password=p", ("postgresql", "u", "p", ("h",), 5432, "d")),
        ("postgresql:///?host=/run/pg&port=5433&dbname=d", ("postgresql", None, None, ("/run/pg",), 5433, "d")),
        ("postgresql://u@srv:p@h/d", ("postgresql", "u@srv", "p", ("h",), 5432, "d")),
        ("mysql://h/d?user=u&password=p@ss/x", ("mysql", "u", "p@ss/x", ("h",), 3306, "d")),
        ("mysql://u@h/d?password=p@ss/x", ("mysql", "u", "p@ss/x", ("h",), 3306, "d")),
        ("mysql://u:p@tcp(h:3307)/d", ("mysql", "u", "p", ("h",), 3307, "d")),
        ("cassandra://a,b:9142/k", ("cassandra", None, None, ("a", "b"), 9142, "k")),
        ("https://h/i", ("elasticsearch", None, None, ("h",), 443, "i")),
    ],
)
def test_the_address(url, address):
    target = parse_url(url)
    assert (target.backend, target.user, target.password, target.hosts, target.port, target.database) == address


@pytest.mark.parametrize(
    ("url", "variables", "address"),
    [
        ("postgresql://h/d", {"PGPORT": "6543"}, "h:6543"),
        ("postgresql://h/d", {"PGPORT": ""}, "h:5432"),
        ("postgresql://h:5432/d", {"PGPORT": "unread"}, "h:5432"),
        ("postgresql:///d?host=/run/pg", {"PGPORT": "6543"}, "/run/pg:6543"),
        ("postgresql:///d?host=a,b", {"PGPORT": "6543,6544"}, "a:6543,b:6544"),
        ("postgresql:///d", {"PGHOST": "h", "PGPORT": "6543"}, "h:6543"),
        ("postgresql://h/d?service=app", {"PGPORT": "6543"}, "h:7000"),
        ("postgresql://h:1/d?service=app", {}, "h:1"),
        ("postgresql:///d?host=a,b", {"PGSERVICE": "app", "PGPORT": "6543"}, "a:7000,b:7000"),
        ("postgresql:///d?service=app", {"PGHOST": "h"}, "served:7000"),
        ("postgresql://a:6543,b:6544/d", {}, "a:6543,b:6544"),
        ("postgresql://a:6543,b/d", {"PGPORT": "1"}, "a:6543,b:5432"),
        ("postgresql://[::1],b:6543/d", {}, "[::1]:5432,b:6543"),
        ("postgresql://a,b/d", {"PGPORT": "6543"}, "a:5432,b:5432"),
        ("postgresql://a,b/d?port=6543", {}, "a:6543,b:6543"),
        ("postgresql://a,b/d?port=,6543", {}, "a:5432,b:6543"),
        ("postgresql://h:6543/d?host=a,b", {}, "a:6543,b:6543"),
        ("postgresql:///d?host=a:1,b:2", {}, "a:1,b:2"),
        ("mysql://h/d", {"MYSQL_TCP_PORT": "3307", "PGPORT": "1"}, "h:3307"),
        ("mysql://h:3306/d", {"MYSQL_TCP_PORT": "3307"}, "h:3306"),
        ("cassandra://a:9142,b/k", {"MYSQL_TCP_PORT": "3307"}, "a,b:9142"),
    ],
)
def test_ports_are_read_as_by_the_servers_own_client(url, variables, address, monkeypatch, tmp_path):
    (services := tmp_path / "services").write_text("[app]\nhost=served\nport=7000\n")
    for name, value in {"PGSERVICEFILE": str(services), **variables}.items():
        monkeypatch.setenv(name, value)
    assert parse_url(url).address == address


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://h/d", "the port in PGPORT or the service file must be"),
        ("mysql://h/d", "MYSQL_TCP_PORT must be"),
        ("postgresql://a,b,c/d?port=1,2", "2 ports do not match the hosts"),
        ("cassandra://a:9042,b:9142/k", "different ports"),
        ("https://a:9200,b:9201/i", "different ports"),
    ],
)
def test_ports_that_cannot_be_used_are_refused(url, message, monkeypatch):
    monkeypatch.setenv("PGPORT", "tcp://db:5432")
    monkeypatch.setenv("MYSQL_TCP_PORT", "tcp://db:3306")
    with pytest.raises(TschemaError, match=message):
        parse_url(url)


@pytest.mark.parametrize(
    ("scheme", "query", "options"),
    [
        ("mysql", "ssl-mode=REQUIRED", UNVERIFIED),
        ("mysql", "ssl-mode=REQUIRED&ssl-ca=c", {"tls": "true", "tls_verify": "ca", "tls_ca_file": "c"}),
        ("mysql", "sslMode=VERIFY_IDENTITY&serverTimezone=UTC", VERIFIED),
        ("mysql", "sslmode=disabled", PLAIN),
        ("mysql", "useSSL=true&requireSSL=false", VERIFIED),
        ("mysql", "useSSL=true&verifyServerCertificate=false", UNVERIFIED),
        ("mysql", "sslaccept=strict&connection_limit=1", VERIFIED),
        ("mysql", 'ssl={"rejectUnauthorized":true}', VERIFIED),
        ("mysql", "tls=skip-verify&parseTime=true&charset=utf8", UNVERIFIED),
        ("mysql", "ssl_verify_identity=true", VERIFIED),
        ("mysql", "timeout=1m30s", {"connect_timeout": "90"}),
        ("mysql", "connectTimeout=2500", {"connect_timeout": "2.5"}),
        ("postgres", "sslmode=require&channel_binding=require", {"sslmode": "require", "channel_binding": "require"}),
        ("postgres", "ssl=true&currentSchema=app", VERIFIED | {"search_path": "app"}),
        ("postgres", "schema=app&pgbouncer=true&default_query_exec_mode=exec", {"search_path": "app"}),
        ("cassandra", "ssl=true&local_dc=east", VERIFIED | {"datacenter": "east"}),
        ("https", "verify_certs=false", UNVERIFIED),
        ("https", "ca_certs=c&tls-server-name=n", VERIFIED | {"tls_ca_file": "c", "tls_server_name": "n"}),
    ],
)
def test_other_drivers_spellings(scheme, query, options):
    assert parse_url(f"{scheme}://h/d?{query}").options == options


@pytest.mark.parametrize(
    "url",
    [
        "mysql://u:{}@h:99999/d",
        "oracle://u:{}@h/d",
        "mysql://u:{}@h/d?ssl-mode=x",
        "u:{}@h",
        "mysql://h/d;password=word",
        "mysql://h/d?ssl&password=p@ss",
        "postgresql://u:{}@h/d%00x",
        "cassandra://u:{}@.svc/d",
    ],
)
def test_a_bad_url_is_not_repeated(url):
    with pytest.raises(TschemaError) as caught:
        parse_url(url.format(PASSWORD))
    assert_no_password(str(caught.value))


@given(st.text("ab1@:/?#&=[], ", min_size=1))
def test_any_unescaped_password_reaches_the_host_that_was_meant(password):
    target = parse_url(f"postgresql://u:{password}@db.test:5432/d?sslmode=require")
    assert (target.hosts, target.password, target.database) == (("db.test",), password, "d")


def from_source(password=None, **options):
    return password_for(Target("mysql", "d", password=password, options=options))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("ending", "kept"), [("", ""), ("\n", ""), ("\r\n", ""), ("\r", ""), (" \n\n", " \n")])
def test_a_password_file_loses_one_final_newline(tmp_path, encoding, ending, kept):
    (file := tmp_path / "password").write_bytes(f"sécret{ending}".encode(encoding))
    events = []
    with listening(events.append):
        assert [from_source(password_file=str(file)) for _ in range(2)] == [f"sécret{kept}"] * 2
    assert ["counts as part of the password" in event.message for event in events] == [True] * bool(kept)


def test_a_password_command_runs_anew_each_time(tmp_path):
    command = f"cd {tmp_path}; printf x >> tokens; cat tokens"
    assert [from_source(password_command=command) for _ in range(2)] == ["x", "xx"]


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ({"password": "p", "password_file": "f"}, "only one of"),
        ({"password_file": "absent"}, "cannot read the password file absent"),
        ({"password_file": "/dev/null"}, "is empty"),
        ({"password_command": "echo hidden; echo hidden >&2; exit 3"}, "exit status 3"),
        ({"password_command": "true"}, "printed nothing"),
    ],
)
def test_a_source_that_fails_is_an_error(sources, message):
    with pytest.raises(TschemaError, match=message) as caught:
        from_source(**sources)
    assert "hidden" not in str(caught.value)

"""Reading the configuration of Temporal's server. Nothing here connects."""

import base64
import sys
import textwrap

import pytest
import yaml

from tschema.backends.base.client.secrets import password_for
from tschema.backends.postgresql.client.parameters import parameters_for
from tschema.errors import FileError, TschemaError
from tschema.model.events import listening
from tschema.temporal.server_config import read_server_config

SECRET = "hunter2-secret"
PEM = b"-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
DATA = base64.b64encode(PEM).decode()
POSTGRESQL = {"pluginName": "postgres12_pgx", "databaseName": "main", "connectAddr": "db.test:6543", "user": "app"}
MYSQL = POSTGRESQL | {"pluginName": "mysql8", "connectProtocol": "tcp"}
SQLITE = {"pluginName": "sqlite", "databaseName": "dev.db"}
CASSANDRA = {"hosts": "a.test, b.test", "keyspace": "main"}
SEARCH = {"url": {"scheme": "https", "host": "search.test"}, "indices": {"visibility": "first"}}
ON, VERIFIED = {"enabled": True}, {"enabled": True, "enableHostVerification": True}

CHART = """\
# enable-template
log:
  level: {{ default "info" (env "LOG_LEVEL") }}
persistence:
  datastores:
    default:
      sql:
        connectAddr: {{ env "DB_HOST" }}:{{ env "DB_PORT" | default 5432 }}
        databaseName: "{{ default `temporal` (env "DB_NAME") }}"
        driverName: postgres12
        {{- /* The secret is
               mounted as a variable. */}}
        password: {{ env "STORE_PASSWORD" | quote }}
        pluginName: postgres12
        user: temporal
    visibility:
      elasticsearch:
        indices: {visibility: temporal_visibility_v1}
        url: {host: "search.test:9200", scheme: http}
  defaultStore: default
  numHistoryShards: 512
  visibilityStore: visibility
global:
  membership:
    broadcastAddress: {{ env "POD_IP" | quote }}
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Reads text, or a configuration with these datastores in the server's three roles."""
    monkeypatch.chdir(tmp_path)
    for name in ("PGPORT", "PGHOST", "DB_PORT", "DB_NAME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DB_HOST", "db.test")
    monkeypatch.setenv("STORE_PASSWORD", SECRET)
    (tmp_path / "ca.pem").write_bytes(PEM)

    def read(*datastores, encoding="utf-8"):
        text = datastores[0]
        if not isinstance(text, str):
            named = dict(zip(("main", "first", "second"), datastores, strict=False))
            roles = dict(zip(("defaultStore", "visibilityStore", "secondaryVisibilityStore"), named, strict=False))
            text = yaml.safe_dump({"persistence": roles | {"datastores": named}}, sort_keys=False)
        (tmp_path / "server.yaml").write_bytes(text.encode(encoding))
        return read_server_config("server.yaml")

    return read


def refusal(read, *datastores):
    """The message, and the text of the line that it names."""
    with pytest.raises(FileError) as caught:
        read(*datastores)
    assert "hunter2" not in str(caught.value)
    with open("server.yaml") as file:  # noqa: PTH123
        return caught.value.problem, file.read().split("\n")[caught.value.line - 1].strip()


def places(stores):
    return [(each.name, each.store, str(each.target)) for each in stores]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_the_chart_s_template_is_filled_in(read, monkeypatch, encoding, newline):
    monkeypatch.setenv("STORE_PASSWORD", password := ' a"b\\c #d: {{e}}\n\té😀\x85 ')

    stores = read(CHART.replace("\n", newline), encoding=encoding)

    assert places(stores) == [
        ("default", "temporal", "postgresql://temporal@db.test:5432/temporal"),
        ("visibility", "visibility", "elasticsearch://search.test:9200/temporal_visibility_v1"),
    ]
    assert stores[0].target.password == password


@pytest.mark.parametrize(
    "action",
    [
        '{{ if env "A" }}', "{{ .Env.A }}", '{{ env "A" | b64dec }}', '{{ $a := env "A" }}', "{{ env }}", "{{ }}",
        '{{ (env "A" }}', '{{ env "A") }}', '{{ env "A" ', "{{ " + "(" * 5000 + " }}",
    ],
    ids=lambda action: action[:20],
)  # fmt: skip
def test_any_other_template_is_refused_at_its_line(read, action):
    problem, line = refusal(read, CHART.replace("512", action))
    assert "--temporal-config -" in problem
    assert line.startswith("numHistoryShards")


def test_lines_are_the_file_s_whatever_the_template_adds_or_trims(read, monkeypatch):
    monkeypatch.setenv("LOG_LEVEL", "info\n\n\n")
    assert refusal(read, CHART.replace("pluginName: postgres12", "pluginName: pg"))[1] == "pluginName: pg"
    assert refusal(read, CHART.replace("user: temporal", "user: a: b"))[1] == "user: a: b"


def test_a_variable_that_only_the_server_has_is_named(read, monkeypatch):
    monkeypatch.delenv("STORE_PASSWORD")
    with listening((events := []).append):
        assert read(CHART)[0].target.password is None
    assert [event.message for event in events] == [
        "server.yaml:13: password is empty, since the variable STORE_PASSWORD is not set"
    ]
    monkeypatch.delenv("DB_HOST")
    assert refusal(read, CHART)[0] == "connectAddr is incomplete (the variable DB_HOST is not set)"


def test_only_a_comment_in_the_first_kilobyte_makes_a_template(read):
    for text in (CHART.partition("\n")[2], "#" * 1020 + "\n" + CHART):
        assert "enable-template" in refusal(read, text)[0]
    with listening((events := []).append):
        assert read({"sql": MYSQL | {"password": "{{ .Env.A }}"}})[0].target.password == "{{ .Env.A }}"
    assert "taken as it is written" in events[-1].message


@pytest.mark.parametrize("written", ["007", "1e3", "no", "0x1F", "'  padded '", "2024-01-01"])
def test_a_password_is_the_text_that_was_typed(read, written):
    text = CHART.replace('{{ env "STORE_PASSWORD" | quote }}', written)
    assert read(text)[0].target.password == written.strip("'")


@pytest.mark.parametrize(
    "slip",
    [
        f"password: *{SECRET}", f"password: @{SECRET}", f"password: {{{SECRET}}}", f"password: [{SECRET}]",
        f"password: {SECRET}: x", f'password: "{SECRET}\\q"', f"password {SECRET}", f"password: !{SECRET}!x y",
        f"passwordCommand: echo {SECRET}", f"passwordCommand: {{command: echo {SECRET}}}", f"<<: {SECRET}",
        f"tls: {{enabled: {SECRET}}}", f"tls: {{enabled: true, keyFile: {SECRET}}}",
        f"tls: {{enabled: true, keyData: {SECRET}}}", f"connectAttributes: password={SECRET}",
        f"connectAttributes: {{password={SECRET}}}",
    ],
)  # fmt: skip
def test_no_mistake_shows_the_password(read, slip):
    _, line = refusal(read, CHART.replace('password: {{ env "STORE_PASSWORD" | quote }}', slip))
    assert line in (slip, "pluginName: postgres12")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"host": "db.test", "port": "6543", "dbname": "main", "user": "app", "sslmode": "disable"}),
        ({"connectAddr": "db.test", "user": "app%40cloud"}, {"port": "5432", "user": "app@cloud"}),
        ({"connectAddr": "a.test:1,[::1]:2"}, {"host": "a.test,::1", "port": "1,2"}),
        ({"connectAddr": "/run/pg", "connectProtocol": "unix"}, {"host": "/run/pg"}),
        ({"connectAttributes": {"host": "/run/pg", "database": "other"}}, {"host": "/run/pg", "dbname": "other"}),
        (
            {"pluginName": "postgres12", "connectAddr": "db.test", "connectAttributes": {"port": 7}},
            {"host": "db.test", "port": "7"},
        ),
        (
            {"connectAttributes": {"search_path": "a, b", "default_query_exec_mode": "exec"}},
            {"options": "-c search_path=a,\\ b"},
        ),
        ({"tls": {"enabled": False, "caFile": "absent"}}, {"sslmode": "disable"}),
        ({"tls": ON | {"serverName": "other.test"}}, {"sslmode": "require", "host": "db.test"}),
        ({"tls": VERIFIED | {"caFile": "ca.pem"}}, {"sslmode": "verify-full", "sslrootcert": "ca.pem"}),
        ({"tls": VERIFIED | {"caData": DATA}}, {"sslmode": "verify-full", "sslrootcert": PEM}),
        (
            {
                "tls": VERIFIED | {"caFile": "absent"},
                "connectAttributes": {"sslmode": "verify-ca", "sslrootcert": "ca.pem"},
            },
            {"sslmode": "verify-ca", "sslrootcert": "ca.pem"},
        ),
        ({"connectAttributes": {"sslmode": "require"}}, {"sslmode": "require"}),
    ],
)
def test_what_libpq_is_given(read, settings, expected):
    parameters = parameters_for(read({"sql": POSTGRESQL | settings})[0].target)
    assert {name: parameters[name] for name in expected} == expected


@pytest.mark.parametrize(
    ("datastore", "address", "options"),
    [
        ({"sql": MYSQL | {"connectAddr": "db.test"}}, "db.test:3306", {"tls": "false"}),
        (
            {"sql": MYSQL | {"connectAddr": "/run/my.sock", "connectProtocol": "unix"}},
            "",
            {"tls": "false", "socket": "/run/my.sock"},
        ),
        (
            {"sql": MYSQL | {"tls": ON, "connectAttributes": {"tx_isolation": "'READ-COMMITTED'", "parseTime": True}}},
            "db.test:6543",
            {"tls": "true", "tls_verify": "false", "transaction_isolation": "'READ-COMMITTED'"},
        ),
        ({"sql": MYSQL | {"tls": ON, "connectAttributes": {"tls": True}}}, "db.test:6543", {"tls": "true"}),
        (
            {"sql": MYSQL | {"tls": VERIFIED | {"serverName": "n.test"}, "connectAttributes": {"tls": "tls-custom"}}},
            "db.test:6543",
            {"tls": "true", "tls_verify": "true", "tls_server_name": "n.test"},
        ),
        ({"cassandra": CASSANDRA}, "a.test,b.test:9042", {}),
        ({"cassandra": CASSANDRA | {"hosts": "a.test:9142,b.test", "port": 9142}}, "a.test,b.test:9142", {}),
        ({"cassandra": CASSANDRA | {"hosts": "a.test:9142,b.test"}}, "a.test:9142", {}),
        (
            {
                "cassandra": CASSANDRA
                | {"consistency": {"default": {"consistency": "quorum"}}, "datacenter": "east"}
                | {"disableInitialHostLookup": True, "allowedAuthenticators": ["a.B", "c.D"], "timeout": "1s"}
                | {
                    "addressTranslator": {
                        "translator": "fixed-address-translator",
                        "options": {"advertised-hostname": "p"},
                    }
                }
            },
            "a.test,b.test:9042",
            {"consistency": "QUORUM", "datacenter": "east", "discover_peers": "false"}
            | {"authenticators": "a.B,c.D", "peer_address": "p"},
        ),
    ],
)
def test_mysql_and_cassandra(read, datastore, address, options):
    target = read(datastore)[0].target
    assert (target.address, target.options) == (address, options)


STATIC = {"enabled": True, "credentialProvider": "Static", "static": {"accessKeyID": "id", "secretAccessKey": SECRET}}


@pytest.mark.parametrize(
    ("settings", "address", "options"),
    [
        ({}, "search.test:443", {"tls": "true"}),
        ({"tls": ON}, "search.test:443", {"tls": "true", "tls_verify": "false"}),
        ({"url": {"scheme": "http", "host": "s.test", "path": "/es/"}, "tls": ON}, "s.test:80", {"path_prefix": "es"}),
        ({"urls": [{"scheme": "http", "host": host} for host in ("a:1", "b:2", "c:1")]}, "a,c:1", {}),
        ({"tls": ON, "aws-request-signing": STATIC}, "search.test:443", {"tls": "true", "aws_credentials": "static"}),
    ],
)
def test_elasticsearch(read, settings, address, options):
    target = read({"sql": MYSQL}, {"elasticsearch": SEARCH | settings})[1].target
    assert (target.address, target.options) == (address, options)
    assert (target.user, target.password) == (("id", SECRET) if "aws_credentials" in options else (None, None))


def test_each_database_comes_once_and_in_order(read):
    dual = SEARCH | {"indices": {"visibility": "first", "secondary_visibility": "next"}}
    assert places(read({"cassandra": CASSANDRA}, {"elasticsearch": dual}))[1:] == [
        ("first", "visibility", "elasticsearch://search.test:443/first"),
        ("first-secondary", "visibility", "elasticsearch://search.test:443/next"),
    ]
    assert len(read({"sql": MYSQL}, {"elasticsearch": SEARCH}, {"elasticsearch": SEARCH})) == 2
    assert len(read({"sql": POSTGRESQL}, {"sql": POSTGRESQL | {"connectAttributes": {"search_path": "v"}}})) == 2
    assert len(read({"sql": POSTGRESQL}, {"sql": POSTGRESQL | {"user": "other"}})) == 2
    (file,) = read({"sql": SQLITE}, {"sql": SQLITE | {"databaseName": "./dev.db"}})
    assert (file.store, file.holds_both) == ("temporal", True)


@pytest.mark.parametrize(
    ("datastores", "words", "line"),
    [
        ([{"sql": SQLITE | {"connectAttributes": {"mode": "memory"}}}], "in the memory", "mode: memory"),
        ([{"sql": MYSQL}, {"sql": MYSQL}], "database of its own", "visibilityStore: first"),
        (
            [{"sql": MYSQL | {"connectAddr": host}} for host in ("localhost", "127.0.0.1:3306")],
            "database of its own",
            "visibilityStore: first",
        ),
        ([{"sql": MYSQL}, {"cassandra": CASSANDRA}], "cannot hold", "visibilityStore: first"),
        ([{"elasticsearch": SEARCH}], "cannot hold", "defaultStore: main"),
        ([{"sql": MYSQL}, {"customDatastore": {"name": "x"}}], "its own plugin", "customDatastore:"),
        ([{"sql": MYSQL, "cassandra": CASSANDRA}], "exactly one", "main:"),
        ([{"sql": {"pluginName": "mysql8", "databasename": "x"}}], "databaseName is missing", "sql:"),
        ([{"sql": MYSQL | {"connectAddr": f"app:{SECRET}@db"}}], "no scheme, login", "connectAddr"),
        ([{"sql": MYSQL | {"connectAddr": "db:70000"}}], "between 1 and 65535", "connectAddr"),
        ([{"sql": MYSQL | {"connectAddr": "db:port"}}], "HOST:PORT", "connectAddr"),
        ([{"sql": MYSQL | {"password": SECRET, "passwordCommand": {"command": "sh"}}}], "only one", "passwordCommand"),
        ([{"sql": MYSQL | {"passwordCommand": {"command": "sh", "timeout": 30}}}], "its unit", "timeout: 30"),
        ([{"sql": MYSQL | {"tls": ON | {"certData": DATA}}}], "together", "tls:"),
        ([{"sql": MYSQL | {"tls": ON | {"caFile": "ca.pem", "caData": DATA}}}], "only one", "caData"),
        ([{"sql": MYSQL | {"tls": ON, "connectProtocol": "unix"}}], "Unix socket", "connectProtocol"),
        ([{"sql": MYSQL | {"connectAttributes": {"tls": "mine"}}}], "must be true, false", "tls: mine"),
        ([{"sql": POSTGRESQL | {"connectAttributes": {"sslmode": "on"}}}], "sslmode must be", "sslmode"),
        ([{"sql": POSTGRESQL | {"connectAttributes": {"sslmdoe": "require"}}}], "does not know", "sslmdoe"),
        (
            [{"sql": POSTGRESQL | {"pluginName": "postgres12", "connectAttributes": {"dbname": "x"}}}],
            "contradicts",
            "dbname: x",
        ),
        (
            [{"cassandra": CASSANDRA | {"consistency": {"default": {"consistency": "most"}}}}],
            "QUORUM",
            "consistency: m",
        ),
        ([{"cassandra": CASSANDRA | {"port": "high"}}], "between 1 and", "port: high"),
        ([{"sql": MYSQL}, {"elasticsearch": SEARCH | {"url": f"https://a:{SECRET}@b"}}], "a mapping", "url:"),
        (
            [{"sql": MYSQL}, {"elasticsearch": SEARCH | {"indices": {"visibility": "v*"}}}],
            "one index",
            "visibility: v*",
        ),
        (["persistence:\n  defaultStore: mian\n  datastores: {main: {}}"], "did you mean 'main'", "defaultStore"),
        (["kind: ConfigMap\ndata:\n  config: |\n" + textwrap.indent("persistence: {}", "    ")], "inside", "kind"),
        ([""], "no persistence", ""),
    ],
)
def test_a_mistake_is_refused_at_its_line(read, datastores, words, line):
    problem, text = refusal(read, *datastores)
    assert words in problem
    assert text.startswith(line)


def test_a_password_command_gets_its_arguments_as_they_are_and_shows_nothing(read):
    def run(code, **more):
        command = {"command": sys.executable, "args": ["-Sc", code, f"{SECRET} $HOME; *"], **more}
        return password_for(read({"sql": MYSQL | {"passwordCommand": command}})[0].target)

    assert run("import sys; print(sys.argv[1], end='\\r\\n\\n')") == f"{SECRET} $HOME; *"
    with pytest.raises(TschemaError, match=r"^the password command failed with exit status 1: run it to see why$"):
        run("import sys; print(sys.argv[1]); sys.exit(sys.argv[1])")
    with pytest.raises(TschemaError, match=r"within 0\.05 s$"):
        run("import time; time.sleep(30)", timeout="50ms")

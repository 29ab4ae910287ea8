"""What a command line comes to. Nothing here connects, so the default addresses can be checked."""

import shlex
from itertools import takewhile

import pytest

from tschema.cli.upstream import targets
from tschema.cli.upstream.parsing import UnknownCommand, parse
from tschema.cli.upstream.tools import CASSANDRA, ELASTICSEARCH, SQL
from tschema.cli.upstream.values import FlagError
from tschema.errors import UsageError
from tschema.model.events import listening

TOOLS = {
    "sql": (SQL, targets.sql_target),
    "cql": (CASSANDRA, targets.cassandra_target),
    "es": (ELASTICSEARCH, targets.elasticsearch_target),
}
TLS = {"tls": "true", "tls_cert_file": "c", "tls_key_file": "k", "tls_ca_file": "a", "tls_server_name": "n"}
TLS_FLAGS = "--tls --tls-cert-file c --tls-key-file k --tls-ca-file a --tls-server-name n"


def read(line):
    """The target, tschema's arguments and the warnings."""
    words = shlex.split(line)
    assignments = list(takewhile(lambda word: word not in TOOLS, words))
    tool, make_target = TOOLS[words[len(assignments)]]
    call = parse(tool, words[len(assignments) + 1 :], dict(word.split("=", 1) for word in assignments))
    said = []
    with listening(lambda event: said.append(event.message)):
        return make_target(call), call.arguments()[2:], said


@pytest.mark.parametrize(
    ("line", "address"),
    [
        ("sql setup", "mysql://127.0.0.1:3306/temporal"),
        ("sql --pl postgres12 setup", "postgresql://127.0.0.1:3306/temporal"),
        ("POSTGRES_SEEDS=x POSTGRES_PORT=1 LOCALHOST_IP=::1 sql setup", "mysql://[::1]:3306/temporal"),
        ("LOCALHOST_IP=name MYSQL_SEEDS= MYSQL_PORT= sql setup", "mysql://127.0.0.1:3306/temporal"),
        ("MYSQL_SEEDS=s MYSQL_PORT=7 sql setup", "mysql://s:7/temporal"),
        ("MYSQL_SEEDS=s SQL_HOST=h SQL_PORT=010 SQL_USER=u SQL_DATABASE=d sql setup", "mysql://u@h:8/d"),
        ("SQL_HOST=x SQL_PORT=bad MYSQL_PORT=tcp://x sql -ep [::2] --p=0x10 -u=u -db d setup", "mysql://u@[::2]:16/d"),
        ("sql -endpoint a --endpoint h -port 1 -user u -database d -plugin postgres_pgx setup", "postgresql://u@h:1/d"),
        ("MYSQL_PORT=tcp://x SQL_PLUGIN=sqlite sql --db ./a?b.db setup", "sqlite:./a?b.db"),
        ("cql setup", "cassandra://127.0.0.1:9042/temporal"),
        ("CASSANDRA_SEEDS=s cql -p 0 setup", "cassandra://s:9042/temporal"),
        ("CASSANDRA_HOST=' a, b' CASSANDRA_PORT=1 CASSANDRA_USER=u CASSANDRA_KEYSPACE=k cql setup", "cassandra://u@a,b:1/k"),
        ("cql -ep a:7,b:7 -keyspace global drop -keyspace own", "cassandra://a,b:7/own"),
        ("es ping", "elasticsearch://127.0.0.1:9200/"),
        ("ES_HOST=x ES_SERVER=https://h ES_USER=u ES_VISIBILITY_INDEX=i es status", "elasticsearch://u@h:443/i"),
        ("ES_VISIBILITY_INDEX=i es -ep http://a:b@h:1/path update-schema -i ''", "elasticsearch://a@h:1/"),
    ],
)  # fmt: skip
def test_the_address(line, address):
    assert str(read(line)[0]) == address


@pytest.mark.parametrize(
    "line",
    ["sql --pw -y setup", "SQL_PASSWORD=-y sql setup", "CASSANDRA_PASSWORD=-y cql vh", "ES_PWD=-y es ping"],
)
def test_the_password(line):
    assert read(line)[0].password == "-y"


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("SQL_TLS=true sql --tls=F setup", {"tls": "false"}),
        ("SQL_TLS= sql setup", {"tls": "false"}),
        (f"sql {TLS_FLAGS} setup", TLS),
        (f"cql {TLS_FLAGS} vh", TLS),
        (f"es --ep https://h {TLS_FLAGS} ping", TLS),
        ("SQL_TLS=1 SQL_TLS_CERT_FILE=c SQL_TLS_KEY_FILE=k SQL_TLS_CA_FILE=a SQL_TLS_SERVER_NAME=n sql setup", TLS),
        ("CASSANDRA_ENABLE_TLS=t CASSANDRA_TLS_CERT=c CASSANDRA_TLS_KEY=k CASSANDRA_TLS_CA=a "
         "CASSANDRA_TLS_SERVER_NAME=n cql vh", TLS),
        ("ES_TLS=TRUE ES_TLS_CERT_FILE=c ES_TLS_KEY_FILE=k ES_TLS_CA_FILE=a ES_TLS_SERVER_NAME=n "
         "es --ep https://h ping", TLS),
        ("SQL_TLS_DISABLE_HOST_VERIFICATION=1 sql --tls setup", {"tls_verify": "false"}),
        ("CASSANDRA_TLS_DISABLE_HOST_VERIFICATION=1 cql --tls vh", {"tls_verify": "false"}),
        ("ES_TLS_DISABLE_HOST_VERIFICATION=1 es --ep https://h --tls ping", {"tls_verify": "false"}),
        ("es --ep https://h/a/b --tls=false ping", {"tls": "true", "path_prefix": "a/b"}),
        ("sql --pl postgres12 --ca 'search_path=a%2C+b&&x=' setup", {"search_path": "a, b", "x": ""}),
        ("TSCHEMA_CONNECT_OPTIONS=tls_verify=ca sql setup", {"tls": "true", "tls_verify": "ca"}),
        ("cql vh", {"timeout": "30", "connect_timeout": "30", "consistency": "LOCAL_QUORUM"}),
        ("CASSANDRA_TIMEOUT=5 CASSANDRA_ALLOWED_AUTHENTICATORS=a,b cql vh", {"timeout": "5", "authenticators": "a,b"}),
        ("CASSANDRA_ALLOWED_AUTHENTICATORS=x cql -t 7 -aa a -aa b vh", {"timeout": "7", "authenticators": "a,b"}),
        ("CASSANDRA_DISABLE_INITIAL_HOST_LOOKUP=true cql vh", {"discover_peers": "false"}),
        ("CASSANDRA_ADDRESS_TRANSLATOR=fixed-address-translator "
         "CASSANDRA_ADDRESS_TRANSLATOR_OPTIONS_CLI=advertised-hostname=h cql vh", {"peer_address": "h"}),
        ("AWS_CREDENTIALS=STATIC AWS_SESSION_TOKEN=t es ping", {"aws_credentials": "STATIC", "aws_session_token": "t"}),
    ],
)  # fmt: skip
def test_the_options(line, options):
    assert options.items() <= read(line)[0].options.items()


@pytest.mark.parametrize(
    ("line", "arguments"),
    [
        ("sql setup -version 1.0 --f=x -o", "setup-schema --version=1.0 --schema-file=x --overwrite"),
        ("sql setup -d -o=false -s n -v ''", "setup-schema --schema-name=n --disable-versioning"),
        ("sql setup stray -v=1.0 --unknown -- -o", "setup-schema --version=1.0"),
        ("sql -- update -d -x -v 1 -v 2", "update-schema --version=2 --schema-dir=-x"),
        ("sql update -dry-run -release=1.29 --merge=false", "update-schema --dry-run --release 1.29 --no-merge"),
        ("sql drop --f -defaultdb d", "drop-database --defaultdb=d --force"),
        ("sql diff a -ignore x --ignore=y - -- -b", "diff --ignore x --ignore y -- a - -b"),
        ("cql -dc x create -k k -rf 0x3 -dc d", "create-keyspace --replication-factor=3 --datacenter=d"),
        ("cql create -k k --rf a:3,b:2", "create-keyspace --replication-factor=a:3,b:2"),
        ("cql drop -k k -rf 3 -dc d -force", "drop-keyspace --force"),
        ("es setup-schema --fail -skip-cluster-settings", "setup-schema --skip-cluster-settings"),
    ],
)
def test_the_arguments(line, arguments):
    assert read(line)[1] == arguments.split()


@pytest.mark.parametrize(
    ("line", "kind", "message"),
    [
        ("sql ---ep h setup", FlagError, "no flag ---ep"),
        ("sql -p5432 setup", FlagError, "Put a space or ="),
        ("sql --end h setup", FlagError, "no flag --end"),
        ("sql --EP h setup", FlagError, "no flag --EP"),
        ("sql setup -od", FlagError, "no flag -od"),
        ("sql --tls= setup", FlagError, "--tls must be true or false"),
        ("sql --tls=yes setup", FlagError, "--tls must be true or false"),
        ("sql -p 08 setup", FlagError, "-p must be a whole number"),
        ("sql --ep a --endpoint b setup", FlagError, "the same flag"),
        ("sql setup --db x", FlagError, "--db goes before the command"),
        ("sql setup -q", FlagError, "-q goes before the command"),
        ("sql setup -v", FlagError, "-v needs a value"),
        ("sql setup -o false", FlagError, "takes no separate value"),
        ("sql update --dryrun", FlagError, "Did you mean --dry-run"),
        ("sql status --url sqlite:x", FlagError, "in place of tschema's --url"),
        ("es -q ping", FlagError, "no flag -q"),
        ("es --index i create-index", FlagError, "--index goes after the command"),
        ("SQL_TLS=yes sql setup", FlagError, "the variable SQL_TLS must be true or false"),
        ("SQL_PORT= sql setup", FlagError, "the variable SQL_PORT must be a whole number, and is empty"),
        ("MYSQL_PORT=tcp://x:3306 sql setup", FlagError, "the variable MYSQL_PORT"),
        ("sql --tls false setup", UnknownCommand, "write --tls=false"),
        ("sql create-keyspace", UnknownCommand, "command"),
        ("es setup", UnknownCommand, "command"),
        ("SQL_DATABASE= sql drop -f", UsageError, "SQL_DATABASE must not be empty"),
        ("sql drop --db '' -f", UsageError, "--database must not be empty"),
        ("sql --ep '' setup", UsageError, "--endpoint must not be empty"),
        ("sql -p 70000 setup", UsageError, "between 1 and 65535"),
        ("sql --pl oracle setup", UsageError, "no plugin 'oracle'"),
        ("sql --ca 'a=1&a=2' setup", UsageError, "gives a twice"),
        ("sql --ca 'a=1;b=2' setup", UsageError, "of the form"),
        ("sql --ca a=%zz setup", UsageError, "of the form"),
        ("cql -k k drop -f", UsageError, "needs its own -k"),
        ("cql -k '' setup", UsageError, "--keyspace must not be empty"),
        ("cql --address-translator-options a=b vh", UsageError, "needs --address-translator"),
        ("cql --address-translator other vh", UsageError, "the only one is"),
        ("ES_SERVER=host es ping", UsageError, "ES_SERVER must be a whole URL"),
    ],
)
def test_a_refusal(line, kind, message):
    with pytest.raises(kind, match=message) as caught:
        read(line)
    assert caught.type is kind


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        (
            "SQL_TLS_CA_FILE=a sql --tls-server-name n setup",
            "SQL_TLS_CA_FILE, --tls-server-name: ignored without --tls",
        ),
        ("sql --tls --tls-cert-file c setup", "needs both"),
        ("sql --tls --ca tls=false setup", "overrides --tls"),
        ("sql --pl postgres12 --tls --ca sslmode=disable setup", "may be in plain text"),
        ("es --tls ping", "not an https:// URL"),
        ("CASSANDRA_DATACENTER=d cql create -k k", "CASSANDRA_DATACENTER has no effect"),
    ],
)
def test_an_ignored_setting_is_warned_of(line, warning):
    target, _, (said,) = read(line)
    assert warning in said
    assert not any(name.startswith("tls_") for name in target.options)


@pytest.mark.parametrize(
    "line", ["sql -phunter2 setup", "sql --pass=hunter2 setup", "sql -p hunter2 setup", "sql --pw half hunter2 setup"]
)
def test_a_misplaced_password_is_not_repeated(line):
    with pytest.raises(FlagError) as caught:
        read(line)
    assert "hunter2" not in str(caught.value)

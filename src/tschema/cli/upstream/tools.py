"""The flags, variables and commands of each tool. Parsing, rewriting and help all read this table."""

from dataclasses import dataclass, replace
from typing import Literal

Kind = Literal["text", "boolean", "integer", "factor", "list"]


@dataclass(frozen=True)
class Entry:
    #: The full name, then the aliases, with spaces between them.
    spellings: str
    #: If it is empty, the help of tschema's command or option of that name is shown.
    help: str = ""

    @property
    def names(self) -> list[str]:
        return self.spellings.split()

    @property
    def name(self) -> str:
        return self.names[0]


@dataclass(frozen=True)
class Flag(Entry):
    variable: str = ""
    default: str = ""
    kind: Kind = "text"
    #: It is handed on to tschema's command under its full name. Any other goes into the target, or steers the tool.
    forwarded: bool = False
    required: bool = False


@dataclass(frozen=True)
class Command(Entry):
    flags: tuple[Flag, ...] = ()
    #: What follows its name in the help's example.
    example: str = ""
    #: It creates or drops something, so a stray word may be the name that was meant.
    names_its_target: bool = False
    #: Only tschema has it: it takes words as arguments, and --quiet does not touch its exit status.
    own: bool = False


@dataclass(frozen=True)
class Tool:
    name: str
    #: The global flags of the help's examples.
    example: str
    flags: tuple[Flag, ...]
    commands: tuple[Command, ...]
    #: What --version gives, if not the latest Temporal release.
    version: str = ""
    #: Flags that each of tschema's own commands gains.
    own_command_flags: tuple[Flag, ...] = ()


HELP = Flag("help h", "Show help.", kind="boolean")
VERSION = Flag("version v", "Print the version.", kind="boolean")


def _tls(switch: str, prefix: str, suffix: str = "_FILE") -> tuple[Flag, ...]:
    return (
        Flag("tls", "Apply the tls-* flags, which are ignored without this one.", switch, kind="boolean"),
        Flag("tls-cert-file", "The client's certificate.", f"{prefix}_TLS_CERT{suffix}"),
        Flag("tls-key-file", "The client's key.", f"{prefix}_TLS_KEY{suffix}"),
        Flag("tls-ca-file", "The CA to trust, in place of the system's.", f"{prefix}_TLS_CA{suffix}"),
        Flag("tls-server-name", "The name to verify, in place of the host's.", f"{prefix}_TLS_SERVER_NAME"),
        Flag(
            "tls-disable-host-verification",
            "Do not verify the server.",
            f"{prefix}_TLS_DISABLE_HOST_VERIFICATION",
            kind="boolean",
        ),
    )


_QUIET = Flag("quiet q", "Exit with 0 when one of Temporal's commands fails.", kind="boolean")
_ADDED = (
    Flag("password-file", "Read the password from a file.", "TSCHEMA_PASSWORD_FILE"),
    Flag("password-command", "Run a shell command for the password.", "TSCHEMA_PASSWORD_COMMAND"),
    Flag("connect-options", "The options of a tschema URL: a=1&b=2.", "TSCHEMA_CONNECT_OPTIONS"),
)

_SCHEMA_NAME = Flag("schema-name s", forwarded=True)
_FORCE = Flag("force f", kind="boolean", forwarded=True)
_SETUP = Command(
    "setup-schema setup",
    flags=(
        Flag("version v", forwarded=True),
        Flag("schema-file f", forwarded=True),
        _SCHEMA_NAME,
        Flag("disable-versioning d", kind="boolean", forwarded=True),
        Flag("overwrite o", kind="boolean", forwarded=True),
    ),
    example="-v 0.0",
)
_UPDATE = Command(
    "update-schema update",
    flags=(
        Flag("version v", forwarded=True),
        Flag("schema-dir d", "A directory of versions.", forwarded=True),
        _SCHEMA_NAME,
    ),
)

_DATABASE_FLAGS = (
    Flag("defaultdb", forwarded=True),
    Flag("database db", "The database, in place of the global flag's, as up to Temporal 1.17."),
)
SQL = Tool(
    "temporal-sql-tool",
    "--pl postgres12 --ep db -p 5432 -u temporal --db temporal",
    (
        Flag("endpoint ep", "The host. Default: MYSQL_SEEDS, or this machine.", "SQL_HOST"),
        Flag("port p", "The port. Default: MYSQL_PORT, or 3306 for every plugin.", "SQL_PORT", kind="integer"),
        Flag("user u", "The login name.", "SQL_USER"),
        Flag("password pw", "The login password.", "SQL_PASSWORD"),
        Flag("database db", "The database; for SQLite, the file.", "SQL_DATABASE", "temporal"),
        Flag("plugin pl", "mysql8, postgres12, postgres12_pgx or sqlite.", "SQL_PLUGIN", "mysql8"),
        Flag("connect-attributes ca", "Driver options and server settings: a=1&b=2.", "SQL_CONNECT_ATTRIBUTES"),
        _QUIET,
        *_tls("SQL_TLS", "SQL"),
        *_ADDED,
    ),
    (
        _SETUP,
        replace(_UPDATE, example="-s postgresql/v12/temporal"),
        Command("create-database create", flags=_DATABASE_FLAGS, names_its_target=True),
        Command("drop-database drop", flags=(*_DATABASE_FLAGS, _FORCE), example="-f", names_its_target=True),
    ),
)

_KEYSPACE = Flag("keyspace k", "The keyspace. The global flag does not stand in for this one.")
_REPLICATION = (
    Flag("replication-factor rf", "A factor, or one for each datacenter: dc1:3,dc2:2. Default: 1.", kind="factor"),
    Flag("datacenter dc", "The datacenter that a plain factor is for."),
)
CASSANDRA = Tool(
    "temporal-cassandra-tool",
    "--ep cassandra",
    (
        Flag("endpoint ep", "The hosts, with commas. Default: CASSANDRA_SEEDS, or this machine.", "CASSANDRA_HOST"),
        Flag("port p", "The port.", "CASSANDRA_PORT", "9042", "integer"),
        Flag("user u", "The login name.", "CASSANDRA_USER"),
        Flag("password pw", "The login password.", "CASSANDRA_PASSWORD"),
        Flag(
            "allowed-authenticators aa",
            "Log in only to this authenticator class. It can be repeated.",
            "CASSANDRA_ALLOWED_AUTHENTICATORS",
            kind="list",
        ),
        Flag("timeout t", "Seconds to connect, for a request, for agreement.", "CASSANDRA_TIMEOUT", "30", "integer"),
        Flag("keyspace k", "The keyspace, except for create and drop.", "CASSANDRA_KEYSPACE", "temporal"),
        Flag("datacenter dc", "Has no effect: see the flag of create-keyspace.", "CASSANDRA_DATACENTER"),
        Flag("address-translator", "fixed-address-translator, or none.", "CASSANDRA_ADDRESS_TRANSLATOR"),
        Flag("address-translator-options", "advertised-hostname=HOST", "CASSANDRA_ADDRESS_TRANSLATOR_OPTIONS_CLI"),
        Flag(
            "disable-initial-host-lookup",
            "Use only the hosts given.",
            "CASSANDRA_DISABLE_INITIAL_HOST_LOOKUP",
            kind="boolean",
        ),
        _QUIET,
        *_tls("CASSANDRA_ENABLE_TLS", "CASSANDRA", suffix=""),
        Flag("consistency", "The consistency level.", "TSCHEMA_CONSISTENCY", "LOCAL_QUORUM"),
        *_ADDED,
    ),
    (
        _SETUP,
        replace(_UPDATE, example="-s cassandra/temporal"),
        Command(
            "create-keyspace create create-Keyspace",
            flags=(_KEYSPACE, *(replace(flag, forwarded=True) for flag in _REPLICATION)),
            example="-k temporal --rf 1",
            names_its_target=True,
        ),
        Command(
            "drop-keyspace drop",
            flags=(_KEYSPACE, _FORCE, *(replace(flag, help="Has no effect.") for flag in _REPLICATION)),
            example="-k temporal -f",
            names_its_target=True,
        ),
        Command("validate-health vh"),
    ),
)

_INDEX = Flag("index i", "The visibility index.", "ES_VISIBILITY_INDEX")
_FAIL = Flag("fail", "Do not fail: what the server refuses becomes a warning.", kind="boolean")
_ON_AN_INDEX = "--index temporal_visibility_v1_dev"
_CREATE_INDEX = Command(
    "create-index", flags=(replace(_INDEX, required=True), _FAIL), example=_ON_AN_INDEX, names_its_target=True
)
ELASTICSEARCH = Tool(
    "temporal-elasticsearch-tool",
    "--ep http://localhost:9200",
    (
        Flag("endpoint ep", "The server's URL. Its scheme decides on TLS.", "ES_SERVER", "http://127.0.0.1:9200"),
        Flag("user u", "The login name, or the id of a static AWS key.", "ES_USER"),
        Flag("password pw", "The login password, or that key's secret.", "ES_PWD"),
        Flag("aws-credentials aws", "Sign for AWS: static, environment or aws-sdk-default.", "AWS_CREDENTIALS"),
        Flag("aws-session-token", "The token that goes with a static key.", "AWS_SESSION_TOKEN"),
        replace(_QUIET, spellings="quiet"),
        *_tls("ES_TLS", "ES"),
        *_ADDED,
    ),
    (
        Command("setup-schema", "Put the cluster settings and the index template.", (_FAIL,)),
        Command(
            "update-schema", "Put the template, and add its new fields to an index.", (_INDEX, _FAIL), _ON_AN_INDEX
        ),
        _CREATE_INDEX,
        replace(_CREATE_INDEX, spellings="drop-index"),
        Command("ping", "Log in to the server, and exit with 0 if that works."),
    ),
    version="0.0.1",
    own_command_flags=(_INDEX,),
)

"""On a PostgreSQL that demands TLS and a password."""

from urllib.parse import quote

import pytest
from psycopg.sql import quote as literal

from tests.backends.connecting.certificates import CLIENT, HOST
from tests.backends.connecting.contract import PASSWORD, USER, Contract, Secure, refusal
from tests.servers.postgresql import PostgreSQL
from tests.servers.process import free_port
from tschema.api.databases import validate_health

HBA = f"""
host all postgres all trust
hostssl postgres shut_in all reject
hostssl all {CLIENT} all scram-sha-256 clientcert=verify-full
hostssl all all all scram-sha-256
"""
UNVERIFIED = {"sslmode": "require"}


@pytest.fixture(scope="module")
def secure(certificates):
    server = PostgreSQL(hba=HBA)
    files = {"ca": certificates.ca, "cert": certificates.server, "key": certificates.server_key}
    server.settings |= {f"ssl_{name}_file": server.write(name, path.read_bytes()) for name, path in files.items()}
    server.settings |= {"ssl": "on", "password_encryption": "scram-sha-256"}
    with server:
        for role in (USER, CLIENT, "shut_in", "reader"):
            server.query(f"CREATE ROLE {role} LOGIN PASSWORD {literal(PASSWORD)}")
        server.query(f"ALTER ROLE {USER} CREATEDB")
        server.database("app")
        flags = "--pl postgres12 --ep {host} -p {port} --db {database}"
        yield Secure(server, "postgresql", "app", "temporal-sql-tool", flags)


class TestContract(Contract):
    pass


def test_variables_turn_tls_on_for_every_command(secure, certificates, cli):
    with secure.server.database(create=False) as database:
        variables = {"SQL_TLS": "true", "SQL_PASSWORD": PASSWORD, "SQL_TLS_CA_FILE": certificates.ca}

        def run(*words):
            result = cli(*secure.flags(database=database.name), *words, program=secure.program, env=variables)
            assert result.code == 0, result

        run("--tls", "--tls-ca-file", certificates.ca, "create")
        run("setup", "-v", "0.0")
        run("update", "-s", "postgresql/v12/temporal", "-v", "1.0")
        assert "executions" in database.tables()
        run("drop", "-f")
        assert not database.exists()


def test_connect_attributes_beat_the_flags(secure, certificates, cli):
    flags = [*secure.flags(), "--pw", PASSWORD, "--tls", "--tls-ca-file", certificates.wrong_ca, "--ca"]
    attributes = f"sslrootcert={quote(str(certificates.ca))}&binary_parameters=yes&connect_timeout=5"
    assert cli(*flags, attributes, "ping", program=secure.program).code == 0
    plain = cli(*flags, "sslmode=disable", "ping", program=secure.program)
    assert (plain.code, "may demand TLS" in plain.err) == (1, True), plain


@pytest.mark.parametrize("options", [{"sslmode": "verify-full"}, {"sslrootcert": "system"}, {"ssl": "true"}])
def test_libpq_s_spellings_find_the_system_s_cas(secure, certificates, monkeypatch, options):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificates.ca))
    assert validate_health(secure.url(**options)).server
    assert "does not match" in refusal(secure.url("127.0.0.1", **options))


def test_libpq_s_own_sources_give_the_login(secure, cli, tmp_path):
    (file := tmp_path / ".pgpass").write_text(f"*:*:*:{USER}:" + PASSWORD.replace("\\", "\\\\").replace(":", "\\:"))
    file.chmod(0o600)
    flags = [*secure.flags(user=""), "--ca", "sslmode=require"]
    for source in ({"PGPASSWORD": PASSWORD}, {"HOME": tmp_path}):
        variables = {"PGUSER": USER, **source}
        assert cli("ping", "--url", secure.url(user="", password=None), env=variables).code == 0
        assert cli(*flags, "ping", program=secure.program, env=variables).code == 0
    assert cli("ping", "--url", secure.url(password=None)).code == 1


def test_an_owner_with_no_other_right_installs_and_a_reader_checks(secure, cli):
    with secure.server.database() as database:
        database.execute("CREATE SCHEMA app AUTHORIZATION shut_in", "REVOKE ALL ON SCHEMA public FROM PUBLIC")
        owner, reader = (
            secure.url(user=user, database=database.name, search_path="app", **UNVERIFIED)
            for user in ("shut_in", "reader")
        )
        for command in (["create-database"], ["migrate", "--store", "temporal"]):
            result = cli(*command, "--url", owner)
            assert result.code == 0, result
        assert {name.partition(".")[0] for name in database.tables()} == {"app"}
        database.execute("GRANT USAGE ON SCHEMA app TO reader", "GRANT SELECT ON ALL TABLES IN SCHEMA app TO reader")
        for command in (["status"], ["diff", "--strict"], ["migrate", "--dry-run"]):
            result = cli(*command, "--url", reader)
            assert result.code == 0, result
        database.execute("ALTER TABLE app.shards DROP CONSTRAINT shards_pkey")
        assert cli("diff", "--url", reader).code == 2


@pytest.mark.parametrize("user", ["shut_in", "reader"])
def test_a_role_that_may_not_create_is_told_what_to_ask_for(secure, cli, user):
    result = cli("create-database", "--url", secure.url(user=user, database="absent", **UNVERIFIED))
    assert (result.code, f'CREATE DATABASE "absent" OWNER "{user}";' in result.err) == (1, True), result


def test_a_wrong_password_is_not_blamed_on_the_database(secure, cli):
    result = cli("create-database", "--url", secure.url(password="mistaken", **UNVERIFIED))
    assert "password authentication failed" in result.err
    assert "CREATE DATABASE" not in result.err


def test_without_postgres_the_spare_database_is_defaultdb_or_the_one_named(secure, cli):
    secure.server.query("ALTER ROLE shut_in CREATEDB")
    for spare, more in (("defaultdb", []), ("spare", ["--defaultdb", "spare"])):
        with secure.server.database(spare), secure.server.database(create=False) as database:
            url = secure.url(user="shut_in", database=database.name, **UNVERIFIED)
            result = cli("create-database", "--url", url, *more)
            assert (result.code, database.exists()) == (0, True), result
    secure.server.query("ALTER ROLE shut_in NOCREATEDB")


@pytest.mark.parametrize("settings", [{"DateStyle": "German", "IntervalStyle": "iso_8601"}, {"TimeZone": "<+03>-03"}])
def test_how_the_server_writes_times_changes_nothing(postgresql, cli, settings):
    postgresql.execute(
        *(f"ALTER DATABASE {postgresql.name} SET {name} = '{value}'" for name, value in settings.items())
    )
    for command in (["migrate", "--store", "temporal", "-v", "1.1"], ["status", "-v", "1.1", "--history"], ["diff"]):
        result = cli(*command, "--url", postgresql.url)
        assert result.code == 0, result
        assert "timezone" not in result.err


def test_the_port_may_come_from_a_variable_or_a_service_file(secure, cli, tmp_path):
    host, port, closed = secure.server.host, secure.server.port, free_port()
    (services := tmp_path / "services").write_text(f"[app]\nhost={host}\nport={port}\n")
    for address, variables in (
        (f"{host}/app", {"PGPORT": port}),
        (f"{host}/app?service=app", {"PGPORT": closed}),
        ("/app?service=app", {"PGHOST": "127.0.0.2", "PGPORT": closed}),
        (f"/app?host={host},{host}", {"PGSERVICE": "app", "PGPORT": closed}),
    ):
        result = cli("ping", "--url", f"postgresql://postgres@{address}", env={"PGSERVICEFILE": services, **variables})
        assert result.code == 0, result


@pytest.mark.parametrize("by_name", [False, True])
def test_each_host_is_tried_on_its_own_port(secure, certificates, by_name):
    query = f"tls_ca_file={certificates.ca}&tls_server_name={HOST}" if by_name else ""
    hosts = f"{secure.server.host}:{free_port()},{secure.server.address}"
    assert validate_health(f"postgresql://postgres@{hosts}/app?{query}").server

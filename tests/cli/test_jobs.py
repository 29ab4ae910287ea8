"""What a job needs: waiting for the database, a log in JSON, and failures that a program can read."""

import json
import select
import signal
import socket
import struct
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import tschema
from tests.migration.support import ADD_AGE, PEOPLE, write_versions
from tests.servers.process import LOOPBACK, free_port
from tschema.api.databases import validate_health
from tschema.backends.base.client.session import Limits
from tschema.backends.base.client.waiting import waiting_for_database
from tschema.model.events import listening

SCHEMES = ["postgresql", "mysql", "cassandra", "http"]
JSON = ("--log-format", "json", "--format", "json")


def records(result):
    return [json.loads(line) for line in result.err.splitlines()]


@contextmanager
def listener(port, serve):
    """Calls `serve` with each client, in a thread of its own."""

    def accept():
        with suppress(OSError):
            while True:
                threading.Thread(target=serve, args=(server.accept()[0],), daemon=True).start()

    with socket.create_server((LOOPBACK, port)) as server:
        threading.Thread(target=accept, daemon=True).start()
        yield
        server.shutdown(socket.SHUT_RDWR)


def relay(client, database):
    with client, socket.create_connection((database.host, database.port)) as server, suppress(OSError):
        other = {client: server, server: client}
        while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
            other[ready].sendall(data)


def reset(client):
    client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    client.close()


@pytest.mark.parametrize("backend", ["postgresql", "mysql", "cassandra", "elasticsearch"])
def test_a_server_that_comes_up_late_is_waited_for(backend, new_database, cli):
    database, port = new_database(backend), free_port()
    url = database.url.replace(database.server.address, f"{LOOPBACK}:{port}")
    process = cli.start("ping", "--url", url, "--wait-for-database", "1m")

    assert b"waiting up to 60 s for the database: cannot connect to" in process.stderr.readline()
    with listener(port, lambda client: relay(client, database)):
        assert cli.finish(process).code == 0


@pytest.mark.parametrize("serve", [None, reset, socket.socket.close], ids=["refused", "reset", "closed"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_wait_ends_in_an_error_that_can_be_retried(scheme, serve):
    port = free_port()
    with (
        listener(port if serve else 0, serve),
        waiting_for_database(0.05),
        pytest.raises(tschema.TschemaError, match=r"gave up after waiting 0\.05 s") as caught,
    ):
        tschema.status(f"{scheme}://app@{LOOPBACK}:{port}/app?connect_timeout=2")
    assert (caught.value.kind, caught.value.retryable) == ("unreachable", True)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_name_that_does_not_resolve_yet_is_waited_for(scheme, monkeypatch):
    def unknown(*arguments, **keywords):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    with waiting_for_database(0.01), pytest.raises(tschema.TschemaError, match="gave up after waiting"):
        validate_health(f"{scheme}://app@localhost:{free_port()}/app")


def test_postgresql_is_waited_for_while_it_starts(postgresql):
    fields = b"SFATAL\0C57P03\0Mthe database system is starting up\0\0"
    refusals, port = [b"E" + struct.pack("!i", len(fields) + 4) + fields] * 2, free_port()

    def serve(client):
        if not refusals:
            return relay(client, postgresql)
        with client:
            client.recv(1024)
            return client.sendall(refusals.pop())

    url = (
        postgresql.url.replace(postgresql.server.address, f"{LOOPBACK}:{port}") + "?sslmode=disable&gssencmode=disable"
    )
    with listener(port, serve), waiting_for_database(60), listening((events := []).append):
        assert tschema.create_database(url) is False
    assert [event.message.rpartition(": ")[2] for event in events] == ["the database system is starting up"]


def test_elasticsearch_is_waited_for_until_its_cluster_has_formed():
    answers = [(200, {"version": {"number": "8.1.0"}}), (503, {"error": {"type": "master_not_discovered_exception"}})]

    class Node(BaseHTTPRequestHandler):
        def do_GET(self):
            status, document = answers.pop()
            self.wfile.write(f"HTTP/1.0 {status} \r\n\r\n{json.dumps(document)}".encode())

    with HTTPServer((LOOPBACK, 0), Node) as server, waiting_for_database(60):
        threading.Thread(target=lambda: [server.handle_request() for _ in range(2)], daemon=True).start()
        assert validate_health(f"http://{LOOPBACK}:{server.server_port}").server == "Elasticsearch 8.1.0"


def test_a_wait_can_be_cancelled(cli):
    url, cancel = f"postgresql://app@{LOOPBACK}:{free_port()}/temporal", threading.Event()
    with waiting_for_database(600), pytest.raises(tschema.TschemaError) as caught:
        tschema.migrate(url, cancel=cancel, on_event=lambda event: cancel.set())
    assert caught.value.kind == "interrupted"

    variables = {"TSCHEMA_WAIT_FOR_DATABASE": "10m", "TSCHEMA_LOG_FORMAT": "json"}
    process = cli.start("diff", "--url", url, "--format", "json", env=variables)
    assert json.loads(process.stderr.readline())["level"] == "info"
    process.send_signal(signal.SIGTERM)
    error = cli.finish(process).json["error"]
    assert (error["kind"], error["retryable"]) == ("interrupted", True)


def test_temporal_s_tools_wait_and_log_as_the_variables_say(cli):
    variables = {"TSCHEMA_WAIT_FOR_DATABASE": "10ms", "TSCHEMA_LOG_FORMAT": "json"}
    flags = ("--ep", LOOPBACK, "-p", free_port(), "create")
    result = cli(*flags, program="temporal-sql-tool", env=variables)
    assert [(each["level"], each.get("kind")) for each in records(result)] == [("info", None), ("error", "unreachable")]


@pytest.mark.parametrize(
    ("arguments", "code", "kind"),
    [
        (("migrate", "--nonsense"), 1, "usage"),
        (("migrat",), 3, "usage"),
        (("status", "--url", "oracle://db"), 1, "usage"),
        (("lint", "postgresql", "--since", "1.0", "--pending"), 1, "usage"),
        (("migrate", "--url", "sqlite:a.db", "--release", "1.30", "--version", "0.9"), 1, "usage"),
        (("lint", "absent.sql"), 1, "file"),
        (("ping", "--url", "sqlite:absent.db"), 1, "missing"),
        (("migrate", "--url", "sqlite:a.db", "--release", "0.1"), 1, "refused"),
    ],
)
def test_a_failure_is_one_document_and_one_line(cli, tmp_path, arguments, code, kind):
    result = cli(*arguments, *JSON, cwd=tmp_path)

    last = records(result)[-1]
    assert (result.code, last["level"], last["kind"]) == (code, "error", kind), result
    assert result.json == {"error": {"kind": kind, "message": last["message"], "retryable": False}}


def test_every_line_of_a_run_is_json_even_the_driver_s(cli, postgresql, tmp_path):
    warning = "DO $$ BEGIN RAISE WARNING E'two\\nlines ##[error]x'; END $$"
    files = write_versions(tmp_path, {"1.0": [PEOPLE, warning], "1.1": ["DROP TABLE absent"]})
    # libpq itself complains of this, on the descriptor.
    (passwords := tmp_path / "pgpass").touch(0o644)
    target = ("--url", postgresql.url.replace(f":{postgresql.server.password}@", "@"), "-d", files, "--skip-checks")
    variables = {"PGPASSFILE": passwords, "PGPASSWORD": None}

    result = cli("--log-format=json", "migrate", *target, "--format", "json", env=variables)

    lines = records(result)
    assert "##[error]" not in result.err
    assert any("group or world access" in each["message"] for each in lines), result
    if not postgresql.server.password:
        statement = next(number for number, each in enumerate(lines) if "statement" in each)
        assert (lines[statement]["version"], lines[statement]["statement"]) == ("1.0", 2)
        assert lines[statement + 1]["message"].endswith("two\nlines ##[error]x")
        assert lines[statement + 1]["target"].endswith(postgresql.name)
        assert result.json["error"]["kind"] == "server"


@pytest.mark.parametrize("backend", ["postgresql", "mysql"])
def test_a_table_that_is_held_can_be_retried(backend, new_database, tmp_path):
    database, files = new_database(backend), write_versions(tmp_path, {"1.0": [PEOPLE], "1.1": [ADD_AGE]})
    tschema.migrate(database.url, schema_dir=files, version="1.0")
    holder = database.connect().cursor()
    holder.execute("BEGIN")
    holder.execute("INSERT INTO people (id) VALUES (1)")

    with pytest.raises(tschema.TschemaError) as caught:
        tschema.migrate(database.url, schema_dir=files, limits=Limits(lock_timeout=0.1, lock_retries=0))

    assert (caught.value.kind, caught.value.retryable) == ("locked", True)

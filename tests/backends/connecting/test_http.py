"""Proxies and busy servers, with mocks on loopback. Only a mock proxy ever sees a name under `.invalid`."""

import base64
import json
import os
import ssl
import threading
from contextlib import contextmanager
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest

from tests.backends.connecting.certificates import OTHER_NAME
from tests.servers.process import free_port
from tschema import TschemaError
from tschema.backends.elasticsearch.client import connect
from tschema.backends.elasticsearch.client.proxy import proxy_for
from tschema.backends.url import parse_url

SECRET = "p@ss/w:rd"
LOGIN = f"me:{quote(SECRET, safe='')}@"
BASIC = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()


class Handler(BaseHTTPRequestHandler):
    """Answers as a server, whether asked as one, as a proxy, or through a tunnel."""

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((f"{self.command} {self.path}", self.headers.get("Proxy-Authorization"), body))
        code, headers = self.server.answers.pop(0) if self.server.answers else (200, {})
        content = json.dumps({"version": {"number": "8.0.0"}} if code == 200 else {"error": f"{BASIC} {SECRET}"})
        self.send_response(code)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if (self.command, code) == ("CONNECT", 200):
            with self.server.context.wrap_socket(self.connection, server_side=True) as inside:
                Handler(inside, self.client_address, self.server)
        else:
            self.wfile.write(content.encode())

    do_GET = do_PUT = do_CONNECT = answer

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(certificates, tls=False):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.answers, server.address = [], [], f"127.0.0.1:{server.server_port}"
        server.context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        server.context.load_cert_chain(certificates.server, certificates.server_key)
        if tls:
            server.socket = server.context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def mock(certificates):
    with serving(certificates) as server:
        yield server


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(connect.time, "sleep", taken.append)
    return taken


def ping(url):
    return connect.check_server(parse_url(url)).version


def test_a_busy_server_is_asked_again_after_the_pause_that_it_names(mock, pauses, monkeypatch):
    monkeypatch.setattr(connect.time, "time", lambda: 1e9)
    mock.answers = [(429, {"Retry-After": text}) for text in ("3", formatdate(1e9 + 6, usegmt=True), "soon")]
    connection = connect.ElasticsearchConnection(parse_url(f"http://{mock.address}"), writable=True)
    connection.request("PUT", "/a", {"b": 1})
    assert (pauses, mock.seen) == ([3, 7, 2], [("PUT /a", None, b'{"b": 1}')] * 4)


@pytest.mark.parametrize(("headers", "expected"), [({}, [0.5, 1, 2, 4]), ({"Retry-After": "3600"}, [])])
def test_a_server_that_stays_busy_ends_the_run(mock, pauses, headers, expected):
    mock.answers = [(429, headers)] * 9
    with pytest.raises(TschemaError, match=r"(?s)429.*again later"):
        ping(f"http://{mock.address}")
    assert (pauses, len(mock.seen)) == (expected, len(expected) + 1)


@pytest.mark.parametrize(("variable", "scheme"), [("HTTP_PROXY", "http://"), ("http_proxy", "")])
def test_plain_http_goes_through_the_proxy(mock, monkeypatch, variable, scheme):
    monkeypatch.setenv(variable, f"{scheme}{LOGIN}{mock.address}")
    assert ping("http://search.invalid:9200?path_prefix=es") == "8.0.0"
    assert mock.seen == [("GET http://search.invalid:9200/es/", BASIC, b"")]


def test_a_proxy_for_plain_http_may_speak_tls(certificates, monkeypatch):
    with serving(certificates, tls=True) as proxy:
        monkeypatch.setenv("HTTP_PROXY", f"https://localhost:{proxy.server_port}")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificates.ca))
        assert ping("http://search.invalid:9200") == "8.0.0"


def test_https_is_tunnelled_and_verified_and_the_server_never_sees_the_proxy_s_login(mock, certificates, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"http://{LOGIN}{mock.address}")
    url = f"https://search.invalid?tls_ca_file={certificates.ca}"
    assert ping(f"{url}&tls_server_name={OTHER_NAME}") == "8.0.0"
    assert mock.seen == [("CONNECT search.invalid:443", BASIC, b""), ("GET /", None, b"")]
    with pytest.raises(TschemaError, match="certificate is not trusted"):
        ping(url)


def test_loopback_is_reached_directly(mock, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"http://{mock.address}")
    ping(f"http://{mock.address}")
    assert mock.seen == [("GET /", None, b"")]


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("code", [407, 403, 502, None])
def test_a_proxy_s_failure_is_explained_with_no_secret(mock, monkeypatch, scheme, code):
    mock.answers = [(code, {})]
    address = mock.address if code else f"127.0.0.1:{free_port()}"
    monkeypatch.setenv(f"{scheme.upper()}_PROXY", f"http://{LOGIN}{address}")
    with pytest.raises(TschemaError, match=str(code or f"proxy {address}.*refused.*NO_PROXY")) as raised:
        ping(f"{scheme}://search.invalid")
    assert not any(secret in str(raised.value) for secret in (SECRET, LOGIN, BASIC))


@pytest.mark.parametrize(
    "value", ["socks5://me:hunter2@p.invalid", "http://me:hunter2/x@p.invalid", "me:12#hunter2@p.invalid", "http://["]
)
def test_a_proxy_that_cannot_be_used_is_refused_and_not_quoted(monkeypatch, value):
    monkeypatch.setenv("HTTP_PROXY", value)
    with pytest.raises(TschemaError, match=r"HTTP_PROXY .*NO_PROXY") as raised:
        proxy_for("search.invalid", 80, tls=False)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("", ["localhost", "LOCALHOST", "127.8.0.1", "::1", "::ffff:127.0.0.1"], ["a.invalid", "192.0.2.1"]),
        ("*", ["a.invalid", "192.0.2.1"], []),
        ("x.invalid, A.invalid,", ["a.invalid", "b.A.invalid"], ["ba.invalid", "invalid"]),
        (".a.invalid,*.c.invalid", ["b.a.invalid", "b.c.invalid"], ["a.invalid", "c.invalid"]),
        ("a.invalid:9200,b.invalid:80", ["a.invalid"], ["b.invalid"]),
        ("192.0.2.0/25,2001:db8::/48", ["192.0.2.9", "2001:db8::1"], ["192.0.2.200", "a.invalid"]),
        (
            "192.0.2.1:9200,[2001:db8::1]:9200,2001:db8::2,.3",
            ["192.0.2.1", "2001:db8::1", "2001:db8::2"],
            ["192.0.2.3"],
        ),
    ],
)
def test_which_hosts_are_exempt(monkeypatch, no_proxy, direct, proxied):
    monkeypatch.setenv("HTTP_PROXY", "p.invalid:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert [host for host in direct + proxied if proxy_for(host, 9200, tls=False)] == proxied


def test_each_scheme_has_its_own_variable_and_upper_case_comes_first(monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "upper.invalid")
    monkeypatch.setenv("http_proxy", "lower.invalid")
    assert str(proxy_for("a.invalid", 80, tls=False)) == "the proxy upper.invalid:80 of HTTP_PROXY"
    assert proxy_for("a.invalid", 443, tls=True) is None

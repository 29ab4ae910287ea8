"""On OpenSearch, behind a proxy that demands TLS and a password."""

import base64
import http.client
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.backends.connecting.certificates import CLIENT
from tests.backends.connecting.contract import PASSWORD, USER, Contract, Secure
from tests.backends.elasticsearch.cluster import alone_on
from tests.backends.elasticsearch.indices import stored_template

PREFIX = "/search"
#: Below this path, as on a managed cluster, its settings are out of reach.
MANAGED = "/managed"


class Proxy(ThreadingHTTPServer):
    def __init__(self, behind, certificates):
        super().__init__(("127.0.0.1", 0), Handler)
        self.behind, self.port = behind, self.server_port
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificates.ca)
        context.load_cert_chain(certificates.server, certificates.server_key)
        context.verify_mode = ssl.CERT_OPTIONAL
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        self.socket = context.wrap_socket(self.socket, server_side=True)


class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        sent = self.headers.get("Authorization", "")
        login = base64.b64decode(sent[6:]).decode() if sent.startswith("Basic ") else ""
        users = (USER, CLIENT) if self.connection.getpeercert() else (USER,)
        if self.path.startswith(f"{MANAGED}/_cluster"):
            code, answer = 403, b"{}"
        elif sent.startswith("AWS4-HMAC-SHA256 Credential=AKIDTEST/") or login in (f"{u}:{PASSWORD}" for u in users):
            code, answer = self.pass_on(body)
        else:
            code, answer = 401, json.dumps({"error": f"unknown login {login} in {sent}"}).encode()
        self.send_response(code)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_PUT = handle_any

    def pass_on(self, body):
        client = http.client.HTTPConnection(self.server.behind.host, self.server.behind.port)
        client.request(
            self.command,
            self.path.removeprefix(PREFIX).removeprefix(MANAGED),
            body,
            {"Content-Type": "application/json"},
        )
        with client.getresponse() as response:
            answer = response.status, response.read()
        client.close()
        return answer

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def secure(servers, certificates):
    with Proxy(servers["elasticsearch"], certificates) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        yield Secure(proxy, "https", "app", "temporal-elasticsearch-tool", "--ep https://{host}:{port}")
        proxy.shutdown()


class TestContract(Contract):
    pass


def test_the_endpoint_may_hold_a_path_and_the_login(secure, certificates, elasticsearch, cli):
    variables = {"ES_SERVER": secure.url(database=PREFIX[1:]), "ES_TLS": "1", "ES_TLS_CA_FILE": certificates.ca}
    with alone_on(elasticsearch.server):
        result = cli("create-index", "-i", elasticsearch.name, env=variables, program=secure.program)
    assert (result.code, elasticsearch.exists()) == (0, True), result
    assert cli("-u", "nobody", "ping", env=variables, program=secure.program).code == 1


def test_https_alone_trusts_the_system_s_cas(secure, certificates, elasticsearch, cli):
    flags = ["--ep", f"https://localhost:{secure.server.port}", "--user", USER, "--password", PASSWORD]
    with alone_on(elasticsearch.server):
        result = cli(*flags, "setup-schema", env={"SSL_CERT_FILE": certificates.ca}, program=secure.program)
        assert (result.code, bool(stored_template(elasticsearch))) == (0, True), result


def test_with_fail_the_template_is_put_although_the_cluster_settings_are_refused(secure, elasticsearch, cli):
    flags = ["--ep", f"https://localhost:{secure.server.port}{MANAGED}", "--user", USER, "--password", PASSWORD]
    command = [*flags, "--tls", "--tls-disable-host-verification", "setup-schema"]
    with alone_on(elasticsearch.server):
        assert cli(*command, program=secure.program).code == 1
        result = cli(*command, "--fail", program=secure.program)
        assert (result.code, "403" in result.err, bool(stored_template(elasticsearch))) == (0, True, True), result


@pytest.mark.parametrize("login", [["environment"], ["Static", "-u", "AKIDTEST", "--pw", "not-a-real-secret"]])
def test_the_tls_flags_apply_when_signing_for_aws(secure, certificates, cli, login):
    keys = {"AWS_ACCESS_KEY_ID": "AKIDTEST", "AWS_SECRET_ACCESS_KEY": "not-a-real-secret"}
    variables = {"AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true", **keys}
    flags = ["--ep", f"https://localhost:{secure.server.port}", "--aws", *login, "--tls", "--tls-ca-file"]
    for authority, code in ((certificates.ca, 0), (certificates.wrong_ca, 1)):
        result = cli(*flags, authority, "ping", env=variables, program=secure.program)
        assert result.code == code, result

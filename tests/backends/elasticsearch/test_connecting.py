"""Logins, refusals and AWS signing, through a gateway of the test's own in front of the server."""

import base64
import hashlib
import hmac
import http.client
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest

from tests.backends.elasticsearch.indices import LATEST, bundled, fields, live, stored_template
from tschema import TschemaError, create_index
from tschema.backends import get_backend
from tschema.backends.url import parse_url
from tschema.migration.index import migrate, status

PASSWORD = "a@b:c/d?e#f%g$h{i}'j\"k\\l m"
KEY, SECRET, TOKEN, REGION = "AKIDTEST", "not/a+real/secret", "a-session-token", "eu-west-1"


class Gateway(ThreadingHTTPServer):
    """Passes each request on, unless `check(request)` gives a status and a body to answer with."""

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), Handler)
        self.behind, self.prefix, self.check, self.calls = server, "", lambda request: None, []

    def url(self, path="", login=""):
        return f"http://{login}127.0.0.1:{self.server_port}/{path}"


class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.calls.append(f"{self.command} {self.path}")
        code, body = self.server.check(self) or self.pass_on()
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(code)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_DELETE = handle_any

    def pass_on(self):
        client = http.client.HTTPConnection(self.server.behind.host, self.server.behind.port)
        path = self.path.removeprefix(self.server.prefix)
        client.request(self.command, path, self.body, {"Content-Type": "application/json"})
        with client.getresponse() as response:
            answer = response.status, response.read()
        client.close()
        return answer

    def log_message(self, *arguments):
        pass


@pytest.fixture
def gateway(index):
    with Gateway(index.server) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def refusal(code, reason):
    return code, {"error": {"type": "security_exception", "reason": reason}}


def check_signature(request):
    """Signature Version 4, worked out here from what arrived, with no help from botocore."""
    pattern = (
        rf"AWS4-HMAC-SHA256 Credential={KEY}/(\d{{8}}/{REGION}/es/aws4_request), SignedHeaders=(\S+), Signature=(\w+)"
    )
    stated = re.fullmatch(pattern, request.headers.get("Authorization", ""))
    if not stated or not {"host", "x-amz-date", "x-amz-security-token"} <= set(stated[2].split(";")):
        return 403, {"message": "The request is not signed"}
    scope, names, signature = stated.groups()
    path, _, query = request.path.partition("?")
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";"))
    canonical = [request.command, quote(path), query, headers, names, hashlib.sha256(request.body).hexdigest()]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    key = f"AWS4{SECRET}".encode()
    for part in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{request.headers['X-Amz-Date']}\n{scope}\n{digest}"]:
        key = hmac.digest(key, part.encode(), "sha256")
    if key.hex() != signature or request.headers["X-Amz-Security-Token"] != TOKEN:
        return 403, {"message": f"The signature does not match. The canonical string should have been {canonical}"}
    return None


AWS_KEYS = {
    "AWS_ACCESS_KEY_ID": KEY,
    "AWS_SECRET_ACCESS_KEY": SECRET,
    "AWS_SESSION_TOKEN": TOKEN,
    "AWS_REGION": REGION,
    "AWS_EC2_METADATA_DISABLED": "true",
}


@pytest.mark.parametrize("source", ["static", "environment", "AWS-SDK-default"])
def test_every_request_is_signed_for_aws(gateway, index, cli, source):
    gateway.check = check_signature
    login, token = (
        (f"{KEY}:{quote(SECRET, safe='')}@", f"&aws_session_token={TOKEN}") if source == "static" else ("", "")
    )
    keys = AWS_KEYS | ({"AWS_SECRET_ACCESS_KEY": "unused"} if login else {})
    result = cli(
        "create-index", "--url", gateway.url(f"{index.name}_a=b?aws_credentials={source}{token}", login), env=keys
    )
    assert result.code == 0, result
    assert index.tables() == {f"{index.name}_a=b"}


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "another/secret"}, "signature does not match"),
        ({"AWS_REGION": None}, "set AWS_REGION"),
    ],
)
def test_a_wrong_aws_setting_is_explained_with_no_secret(gateway, index, cli, variables, message):
    gateway.check = check_signature
    url = gateway.url(f"{index.name}?aws_credentials=environment")
    result = cli("create-index", "--url", url, env=AWS_KEYS | variables)
    assert (result.code, message in result.err, index.exists()) == (1, True, False), result
    assert not re.search(f"{TOKEN}|/secret", result.err)


def test_a_password_is_sent_and_never_shown(gateway, index, cli):
    right = "Basic " + base64.b64encode(f"temporal:{PASSWORD}".encode()).decode()

    def check(request):
        sent = request.headers["Authorization"]
        return (
            None
            if sent == right
            else refusal(401, f"unable to authenticate {sent} {base64.b64decode(sent[6:]).decode()}")
        )

    gateway.check = check
    wrong = cli("create-index", "--url", gateway.url(index.name, f"other:{quote(PASSWORD, safe='')}@"))
    assert (wrong.code, f"GET /{index.name} was refused with 401" in wrong.err) == (1, True), wrong
    assert "unable to authenticate Basic *** other:***" in wrong.err
    assert cli("create-index", "--url", gateway.url(index.name, f"temporal:{PASSWORD}@")).code == 0


def test_a_role_with_rights_on_the_index_alone(gateway, index, warnings):
    gateway.check = lambda request: None if index.name in request.path else refusal(403, "no permissions")
    url = gateway.url(index.name)
    with pytest.raises(
        TschemaError, match=r"(?s)GET /_template/\w+ was refused with 403.*no permissions.*cluster priv"
    ):
        migrate(parse_url(url))
    assert create_index(url)
    assert (fields(live(index)).keys(), stored_template(index)) == (fields(bundled(LATEST)).keys(), None)
    assert "may not manage templates" in warnings[0]
    assert status(parse_url(url)).state == "current"


def test_a_dry_run_needs_no_right_to_count_documents(gateway, index):
    target = parse_url(gateway.url(index.name))
    migrate(target, version="1")
    gateway.check = lambda request: refusal(403, "no permissions") if "_stats" in request.path else None
    assert migrate(target, dry_run=True).to_version == str(LATEST)
    with pytest.raises(TschemaError, match="_stats"):
        migrate(target)


def test_a_proxy_s_path_comes_before_every_call_and_reading_sends_only_gets(gateway, index):
    gateway.prefix = "/search/prod"
    target = parse_url(gateway.url(f"search/prod/{index.name}"))
    migrate(target, dry_run=True)
    status(target)
    assert all(call.startswith("GET /search/prod/") for call in gateway.calls)
    migrate(target)
    assert index.exists()


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((503, {"status": 503}), "refused with 503"),
        ((200, b"<html>Sign in</html>"), "did not answer GET / with JSON"),
        ((200, {"hello": "world"}), "not as Elasticsearch or OpenSearch does"),
        ((302, b""), "Redirects are not followed"),
    ],
)
def test_a_ping_needs_the_server_s_own_answer(gateway, answer, message):
    gateway.check = lambda request: answer
    with pytest.raises(TschemaError, match=message):
        get_backend("elasticsearch").check_server(parse_url(gateway.url()))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((404, b"<html>Not found</html>"), "refused with 404"),
        ((404, {"message": "no route"}), "refused with 404"),
        ((200, {"hello": "world"}), "not as Elasticsearch"),
    ],
)
def test_another_service_s_answer_is_not_taken_for_a_missing_index(gateway, index, answer, message):
    gateway.check = lambda request: answer
    with pytest.raises(TschemaError, match=message):
        status(parse_url(gateway.url(index.name)))


def test_a_dry_run_knows_that_elasticsearch_8_refuses_an_overridden_legacy_template(gateway, index):
    index.request("PUT", "/_index_template/temporal_other", {"index_patterns": [index.name]})
    gateway.check = lambda request: (200, {"version": {"number": "8.17.4"}}) if request.path == "/" else None
    with pytest.raises(TschemaError, match=r"temporal_other .* no legacy template"):
        migrate(parse_url(gateway.url(index.name)), dry_run=True)


def test_a_change_that_is_not_acknowledged_is_a_failure(gateway, index):
    gateway.check = lambda request: (200, {"acknowledged": False}) if request.command == "PUT" else None
    with pytest.raises(TschemaError, match="not acknowledged"):
        migrate(parse_url(gateway.url(index.name)))


def test_tls_to_a_plain_port_says_so(gateway, index):
    with pytest.raises(TschemaError, match="does not speak TLS"):
        status(parse_url(gateway.url(index.name).replace("http:", "https:") + "?connect_timeout=2"))

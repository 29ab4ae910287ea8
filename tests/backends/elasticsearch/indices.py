"""What tests read from a server and from the bundle, with no help from tschema's parser."""

import json

from tschema.backends.url import parse_url
from tschema.files import BUNDLE

TEMPLATE = "/_template/temporal_visibility_v1_template"
VERSIONED = BUNDLE / "elasticsearch/visibility/versioned"
LATEST = max(int(folder.name[1:]) for folder in VERSIONED.iterdir())


def bundled(version):
    return json.loads((VERSIONED / f"v{version}/index_template_v7.json").read_text())


def fields(template):
    return template["mappings"].get("properties", {})


def live(index, suffix=""):
    (found,) = index.request("GET", f"/{index.name}{suffix}?flat_settings=true").values()
    return found


def stored_template(index):
    return index.request("GET", "/_template?flat_settings=true").get(TEMPLATE.rpartition("/")[2])


def create_like(index, template, suffix=""):
    """Creates the index as the template would, with no template on the server."""
    inner = template.get("template", template)
    index.request("PUT", f"/{index.name}{suffix}", {key: inner.get(key, {}) for key in ("settings", "mappings")})


def add_document(index, identifier, refresh=True, **values):
    index.request("PUT", f"/{index.name}/_doc/{identifier}?refresh={str(refresh).lower()}", values)


def target(index, suffix=""):
    return parse_url(index.url + suffix)


def server(index):
    return parse_url(index.server.url)

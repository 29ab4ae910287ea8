"""Which version of each bundled schema a Temporal release needs."""

import json
from dataclasses import dataclass
from functools import cache

from tschema.errors import TschemaError
from tschema.model.version import Version
from tschema.sources.bundle import BUNDLE, Store


@dataclass(frozen=True)
class Release:
    name: str
    #: By bundled name. A store that the release does not have is left out.
    versions: dict[str, str]

    def needs(self, store: Store) -> Version | None:
        text = self.versions.get(store.bundled_name)
        return Version.parse(text) if text else None


@cache
def releases() -> tuple[Release, ...]:
    """Every release, oldest first."""
    entries = json.loads((BUNDLE / "releases.json").read_bytes())["releases"]
    return tuple(Release(entry["release"], entry["versions"]) for entry in entries)


def find_release(text: str) -> Release:
    """`1.29.2`, `1.29` for its last patch, or `latest`."""
    name = text.strip().lower().removeprefix("v")
    matching = [release for release in releases() if name in ("latest", release.name, release.name.rpartition(".")[0])]
    if matching:
        return matching[-1]
    raise TschemaError(
        f"Temporal release {text!r} is not known: this tschema knows {releases()[0].name} to {releases()[-1].name}. "
        "For a newer one, upgrade tschema or pass that release's schema directory with -d"
    )


def version_for(store: Store, release_name: str) -> Version:
    release = find_release(release_name)
    if version := release.needs(store):
        return version
    first = next(known.name for known in releases() if known.needs(store))
    raise TschemaError(f"Temporal {release.name} has no {store.bundled_name} schema: the first that does is {first}")


def releases_that_run_on(store: Store, version: Version) -> list[str]:
    """A server starts on the version that it needs, or any later one."""
    return [release.name for release in releases() if (needed := release.needs(store)) and needed <= version]


def release_of(store: Store, version: Version) -> Release:
    """The release whose other stores go with this version of one.

    That is the last release to need the version; for one that no release needed, the first release to pass it.
    """
    needing = [(release, needed) for release in releases() if (needed := release.needs(store))]
    exact = [release for release, needed in needing if needed == version]
    return exact[-1] if exact else next((each for each, needed in needing if needed > version), releases()[-1])


def first_release_with(store: Store, version: Version) -> str | None:
    """The first release that needs this version or a later one."""
    return next(
        (release.name for release in releases() if (needed := release.needs(store)) and needed >= version), None
    )

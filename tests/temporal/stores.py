"""The bundled schemas as the tests see them: read from the files, without tschema's own readers."""

import json
from dataclasses import dataclass
from pathlib import Path

import tschema

SCHEMA = Path(__file__).parents[2] / "schema"


def numeric(version):
    return tuple(int(part) for part in version.split("."))


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def apply_files(database, *paths):
    for path in paths:
        tschema.setup_schema(database.url, schema_file=path, disable_versioning=True)


@dataclass(frozen=True)
class Store:
    path: str

    def __str__(self):
        return f"{self.backend}-{self.name}"

    @property
    def backend(self):
        return self.path.split("/")[0]

    @property
    def name(self):
        return self.path.split("/")[-1]

    @property
    def directory(self):
        return SCHEMA / self.path

    @property
    def full_file(self):
        (path,) = self.directory.glob("schema.*")
        return path

    @property
    def versions(self):
        return sorted((path.name[1:] for path in (self.directory / "versioned").iterdir()), key=numeric)

    @property
    def latest(self):
        return self.versions[-1]

    @property
    def variants(self):
        index = self.directory / "variants/index.json"
        return {variant["name"]: variant for variant in read_json(index)} if index.exists() else {}

    def manifest(self, version):
        return read_json(self.directory / f"versioned/v{version}/manifest.json")

    def files(self, version):
        """The files of one version."""
        names = self.manifest(version)["SchemaUpdateCqlFiles"]
        return [self.directory / f"versioned/v{version}" / name for name in names]

    def replay(self, name):
        """The files that build a version or a variant from nothing."""
        if variant := self.variants.get(name):
            base = self.replay(variant["base"]) if variant["base"] else []
            return [*base, self.directory / "variants" / variant["file"]]
        return [path for version in self.versions[: self.versions.index(name) + 1] for path in self.files(version)]

    def migrate(self, database, version):
        tschema.migrate(database.url, store=self.name, version=version)


CASSANDRA = Store("cassandra/temporal")
MYSQL = Store("mysql/v8/temporal")
MYSQL_VISIBILITY = Store("mysql/v8/visibility")
POSTGRESQL = Store("postgresql/v12/temporal")
POSTGRESQL_VISIBILITY = Store("postgresql/v12/visibility")
SQLITE = Store("sqlite/v3/temporal")
SQLITE_VISIBILITY = Store("sqlite/v3/visibility")

# SQLite's visibility store has no version of its own: migrate installs it along with the main store.
VERSIONED_STORES = [CASSANDRA, MYSQL, MYSQL_VISIBILITY, POSTGRESQL, POSTGRESQL_VISIBILITY, SQLITE]
STORES = [*VERSIONED_STORES, SQLITE_VISIBILITY]

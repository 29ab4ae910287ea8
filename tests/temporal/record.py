"""Facts measured from Temporal's own files, and a reader of live databases that is not tschema's."""

import json
import runpy
from pathlib import Path


class Record:
    """The folder holds facts/ and tools/catalog.py."""

    def __init__(self, folder):
        self._folder = Path(folder)
        self._check = runpy.run_path(str(self._folder / "tools/catalog.py"))["check"]

    def facts(self, name):
        return json.loads(self._file(name).read_text())

    def differences(self, url, shapes, **options):
        """What the database gets wrong. `shapes` gives each store that it holds a version, a variant or `full`."""
        return self._check(url, [(self._file(store), str(shape)) for store, shape in shapes.items()], **options)

    def _file(self, name):
        return self._folder / f"facts/{name}.json"

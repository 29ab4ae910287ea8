"""The check on import circles sees those that are hidden."""

import pytest

from tests.circles import circle_in


@pytest.mark.parametrize(
    ("text", "is_circle"),
    [
        ("def f():\n    import ring.a", True),
        ("from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from ring.a import x", True),
        ("import os", False),
    ],
)
def test_a_late_import_closes_a_circle(text, is_circle, tmp_path, monkeypatch):
    (tmp_path / "ring").mkdir()
    for name, source in {"__init__": "", "a": "import ring.b", "b": text}.items():
        (tmp_path / "ring" / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)

    assert set(circle_in("ring")) == ({"ring.a", "ring.b"} if is_circle else set())

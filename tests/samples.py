"""Seeded samples of a test's cases."""

import os
import random

import pytest

THOROUGH = os.environ.get("TSCHEMA_TEST_ALL") == "1"


def sampled(cases, count):
    """A test's parameters. All but a seeded few are left to the thorough run."""
    chosen = random.Random(os.environ["TSCHEMA_TEST_SEED"]).sample(list(cases), count)
    return [
        pytest.param(*case if isinstance(case, tuple) else [case], marks=() if case in chosen else pytest.mark.thorough)
        for case in cases
    ]

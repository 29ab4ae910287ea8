"""Generated histories end as the plain driver leaves them, on an unbroken run and on a killed one."""

from collections import Counter

import pytest

from tests.histories.checking import check

#: How many seeds make the sample, and how many there are in all.
SEEDS = {"postgresql": (8, 1000), "mysql": (6, 1000), "sqlite": (10, 300)}


@pytest.mark.parametrize(("backend", "online"), [*((b, False) for b in SEEDS), ("postgresql", True), ("mysql", True)])
def test_generated_histories(backend, online, new_database, thorough):
    database, counts, stories = new_database(backend), Counter(), []
    for seed in range(SEEDS[backend][thorough] // (2 if online else 1)):
        outcome = check(seed, database, online)
        counts.update(outcome.counts)
        stories += (
            [f"python -m tests.histories {backend} {seed}{' --online' * online}\n{outcome}"]
            if outcome.differences
            else []
        )

    print(backend, dict(counts))
    assert not stories, "\n\n".join(stories[:5])
    assert counts["killed"] == counts["histories"]
    assert counts["failing versions"]
    assert counts["copied"] or not online
    assert counts["merged"] or backend == "sqlite"

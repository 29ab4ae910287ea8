"""A plan's digest. Reviewers keep digests and databases store them, so the recipe never changes."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from tschema.errors import TschemaError, UsageError
from tschema.layouts import checksums
from tschema.model.version import ZERO, Version
from tschema.plan.steps import Stage

_DIGEST = re.compile(r"[0-9a-f]{64}")


def digest_of(start: Version, stages: Iterable[Stage]) -> str:
    """Covers the version to start from, those to record, and each statement that is sent, with its online manner."""
    return hashed(_parts(start, stages))


def hashed(parts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(json.dumps(part, sort_keys=True).encode() + b"\n")
    return digest.hexdigest()


def _parts(start: Version, stages: Iterable[Stage]) -> Iterator[object]:
    yield str(ZERO if start == ZERO else start)
    for stage in stages:
        yield {"records": [[str(migration.version), migration.min_compatible] for migration in stage.migrations]}
        for step in (step for step in stage.steps if not step.skip):
            sent = (replace(step.statement, sql=sql) for sql in step.texts)
            yield [checksums.of_prefixes(sent)[-1], step.online, step.span]


def parse_digests(text: str) -> frozenset[str]:
    """Reads one digest, or several with commas. An empty one may be an unset variable, and must not pass for none."""
    digests = frozenset(each.strip().lower() for each in text.split(","))
    if not all(map(_DIGEST.fullmatch, digests)):
        given = "and this is not one" if text.strip() else "but it, or TSCHEMA_EXPECT_PLAN, is empty"
        message = f"--expect-plan takes the 64 hexadecimal digits that --dry-run prints last, {given}"
        raise UsageError(message)
    return digests


def mismatch(target: object, digest: str, reason: str) -> TschemaError:
    return TschemaError(
        f"the plan for {target} is not the expected one: {reason}. Nothing was changed.\n"
        f"Its digest is {digest}. Review it with --dry-run, without --expect-plan"
    )

"""SARIF 2.1.0, for code scanning services."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tschema._version import __version__
from tschema.files import in_tree
from tschema.linter.finding import Key, LintResult
from tschema.linter.rule import Rule
from tschema.linter.rules import RULES
from tschema.model.statement import Location


def document(result: LintResult) -> dict[str, Any]:
    """Builds the SARIF document of a run.

    Accepted and baselined findings are left out: GitHub raises an alert even for a suppressed result.
    """
    rules = list(dict.fromkeys(finding.rule for finding in result.findings))
    seen: Counter[Key] = Counter()
    uri = cache(_uri)
    # GitHub refuses a whole upload for one result with no file. The configuration is where such a one is dealt with.
    fallback = next((Location(file, 1) for file in reversed(result.config_files) if Path(file).is_file()), None)
    results = []
    for finding in result.findings:
        seen[finding.key] += 1
        identity = json.dumps([*finding.key, seen[finding.key]]).encode()
        results.append(
            {
                "ruleId": finding.rule,
                "ruleIndex": rules.index(finding.rule),
                "level": finding.severity,
                "message": _message("\n".join(filter(None, (finding.detail, f"Fix: {finding.fix}", finding.sql)))),
                "locations": _locations(finding.subject, finding.location or fallback, uri),
                "partialFingerprints": {"subject/v1": hashlib.sha256(identity).hexdigest()[:32]},
            }
        )
    skipped = [{"level": "warning", "message": _message(f"Skipped {s.what}: {s.reason}")} for s in result.skipped]
    driver = {"name": "tschema", "version": __version__, "rules": [_rule(RULES[rule]) for rule in rules]}
    invocation = {"executionSuccessful": True, "toolExecutionNotifications": skipped}
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "invocations": [invocation], "results": results}],
    }


def _message(text: str) -> dict[str, str]:
    """A single brace would start a placeholder."""
    return {"text": text.replace("{", "{{").replace("}", "}}")}


def _rule(rule: Rule) -> dict[str, Any]:
    return {
        "id": rule.id,
        "shortDescription": _message(rule.title),
        "fullDescription": _message(f"{rule.fires} {rule.why}"),
        "help": _message(rule.fix),
        "defaultConfiguration": {"level": rule.severity},
        "properties": {"tags": [rule.group]},
    }


def _uri(file: str) -> str:
    inside, path = in_tree(Location(file, 1)), Path(file)
    if inside is None and path.is_file():
        return path.resolve().as_uri()
    return quote(inside.file if inside else file, errors="replace")


def _locations(subject: str, location: Location | None, uri: Callable[[str], str]) -> list[dict[str, Any]]:
    place: dict[str, Any] = {}
    if location:
        region = {"startLine": location.line}
        place["physicalLocation"] = {"artifactLocation": {"uri": uri(location.file)}, "region": region}
    if subject:
        place["logicalLocations"] = [{"fullyQualifiedName": subject}]
    return [place] if place else []

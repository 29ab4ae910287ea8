"""Brings the findings on pending versions into line with the merged plan that `migrate` would run."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from tschema.linter.finding import Finding, LintResult
from tschema.plan.steps import Stage

#: The rules about work that merging shares between statements, or does without blocking.
SHARED_WORK = ("pg-table-rewrite", "pg-blocking-index", "mysql-blocking-alter")


def as_merged(result: LintResult, stages: Sequence[Stage]) -> LintResult:
    """Returns the result without the findings that merging saves.

    Findings are only left out, so that those that stay keep the places and keys that dismissals go by.
    """
    changed: dict[str, Finding | None] = {}
    for stage in (stage for stage in stages if stage.merged):
        versions = [str(migration.version) for migration in stage.migrations]
        left = Counter((hazard.rule, hazard.table) for step in stage.steps for hazard in step.hazards)
        groups = defaultdict(list)
        for finding in sorted(result.findings, key=lambda finding: (len(finding.id), finding.id)):
            if finding.rule in SHARED_WORK and finding.version in versions:
                groups[finding.rule, finding.table].append(finding)
        for key, findings in groups.items():
            if (kept := left[key]) < len(findings):
                remark = f" `migrate` merges versions {versions[0]} to {versions[-1]}, which cuts {len(findings)} such"
                for number, finding in enumerate(findings):
                    detail = f"{finding.detail}{remark} statements to {kept}."
                    changed[finding.id] = replace(finding, detail=detail) if number < kept else None
    findings = [kept_one for finding in result.findings if (kept_one := changed.get(finding.id, finding))]
    counts = Counter(finding.severity for finding in findings)
    summary = replace(result.summary, errors=counts["error"], warnings=counts["warning"], notes=counts["note"])
    return replace(result, findings=tuple(findings), summary=summary)

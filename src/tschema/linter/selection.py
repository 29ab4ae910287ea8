"""Which rules run, and at what severity: the defaults, then tschema.yaml, then `--select` and `--ignore`."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from typing import get_args

from tschema.config.nodes import suggest
from tschema.config.settings import Config, RuleSetting
from tschema.errors import FileError, TschemaError
from tschema.linter.rule import Group, Rule
from tschema.linter.rules import RULES
from tschema.linter.rules.inputs import syntax_error
from tschema.model.statement import Location

_OBJECTS = "; tables and columns go under `ignore` in tschema.yaml"
_KEYWORDS = ("default", "all", *get_args(Group))


def find_rule(name: str, location: Location | None = None) -> Rule:
    """Returns the rule of this name, or raises an error that suggests another."""
    if rule := RULES.get(name.strip().lower()):
        return rule
    raise _error(f"there is no rule {name[:60]!r}: {suggest(name, RULES)} (--list-rules shows them all)", location)


def _error(problem: str, location: Location | None) -> TschemaError:
    return FileError(problem, location.file, location.line) if location else TschemaError(problem)


class Selection:
    """The rules of one run, with their severities and thresholds.

    Raises TschemaError for a rule or a threshold that does not exist.
    """

    def __init__(self, config: Config, select: Iterable[str] = (), ignore: Iterable[str] = ()) -> None:
        self._settings = config.rules
        self._check(config)
        self.chosen = self._expand(select) or self._expand(["default"])
        # A statement that was not read has been checked by no rule, so choosing some rules must not hide it.
        self._running = (self.chosen | self._expand(["default"]) & {syntax_error.id}) - self._expand(ignore, True)

    def runs(self, rule: Rule) -> bool:
        return rule.id in self._running

    def rules(self, group: Group, dialect: str) -> list[Rule]:
        return [rule for rule in RULES.values() if rule.group == group and dialect in rule.backends and self.runs(rule)]

    def setting(self, rule: Rule) -> RuleSetting:
        return self._settings.get(rule.id) or RuleSetting()

    def thresholds(self, rule: Rule) -> Mapping[str, int]:
        return {**rule.thresholds, **self.setting(rule).thresholds}

    def _is_on(self, rule: Rule) -> bool:
        enabled = self.setting(rule).enabled
        return not rule.opt_in if enabled is None else enabled

    def _expand(self, arguments: Iterable[str], with_opt_in: bool = False) -> set[str]:
        """An id names a rule whether or not it is on. A group or a pattern stands for those of its rules that are."""
        ids = set()
        for word in (word for argument in arguments for word in argument.lower().replace(",", " ").split()):
            if word in _KEYWORDS or "*" in word:
                named = [r for r in RULES.values() if word in ("default", "all", r.group) or fnmatchcase(r.id, word)]
                if not named:
                    raise TschemaError(
                        f"no rule matches {word[:60]!r} (--list-rules shows them all{_OBJECTS if with_opt_in else ''})"
                    )
                ids |= {rule.id for rule in named if word == "all" or with_opt_in or self._is_on(rule)}
            else:
                ids.add(find_rule(word).id)
        return ids

    def _check(self, config: Config) -> None:
        for name, setting in config.rules.items():
            rule = find_rule(name, setting.location)
            for key in setting.thresholds.keys() - rule.thresholds.keys():
                hint = suggest(key, [*rule.thresholds, "enabled", "severity"])
                raise _error(f"the rule {rule.id} has no setting {key[:60]!r}: {hint}", setting.location)
        for entry in config.accepted:
            find_rule(entry.rule, entry.location)

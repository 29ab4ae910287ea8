"""The digest of an index's plan.

An index has nowhere to store an approved plan, so the digest has two halves. The first is of the calls. The second is
of the two versions and the template that the calls lead to, and so is also known once some of them have been made.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from tschema.backends.elasticsearch.ddl import Call, index_path
from tschema.backends.elasticsearch.parser.documents import Json
from tschema.model.version import Version
from tschema.plan.digest import hashed

_HALF = 32
_NAME = "{index}"


@dataclass(frozen=True)
class IndexPlan:
    index: str
    start: Version | None
    goal: Version
    #: The goal's, as its file has it.
    template: Json
    #: The call that puts the template comes first, if there is one.
    template_calls: Sequence[Call]
    index_calls: Sequence[tuple[str, Call]]

    @property
    def digest(self) -> str:
        calls: list[object] = [[call.method, call.path, call.body] for call in self.template_calls]
        calls += [_nameless(call, name) for name, call in self.index_calls]
        return hashed([str(self.start), *calls])[:_HALF] + self._purpose(self.start)

    def is_expected(self, digests: Collection[str], earlier: Sequence[Version | None]) -> bool:
        """Whether it is one of those plans, or the rest of one. `earlier` are the versions below its start."""
        if self.digest in digests:
            return True
        # The fields of an index go in one call, so only an alias can be left between two versions.
        is_part_way = len({name for name, _ in self.index_calls} - {self.index}) > 0
        has_fields = not any(call.path.endswith("/_mapping") for _, call in self.index_calls)
        starts = [self.start, *(earlier if has_fields or is_part_way else ())]
        return not self.template_calls and any(self._purpose(s) == each[_HALF:] for s in starts for each in digests)

    def _purpose(self, start: Version | None) -> str:
        """Returns the digest's second half."""
        return hashed([str(start), str(self.goal), self.template])[:_HALF]


def _nameless(call: Call, name: str) -> list[object]:
    """The index's name is in the path, in its aliases, and in the pattern of a template that stands in for one."""

    def without(body: Json) -> Json:
        known = {
            "aliases": {alias.replace(name, _NAME): facts for alias, facts in body.get("aliases", {}).items()},
            "index_patterns": None,
            "template": without(body["template"]) if "template" in body else None,
        }
        return {key: known.get(key, value) for key, value in body.items()}

    own = (index_path(name)[1:], index_path(f"tschema-{name}")[1:])
    return [call.method, [_NAME if part in own else part for part in call.path.split("/")], without(call.body or {})]

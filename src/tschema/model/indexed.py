"""A schema's objects of one kind, with indexes that spare each statement of a long replay a search through them all."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, Protocol, TypeVar

_WORD = re.compile(r"[\w$]+")


class Named(Protocol):
    @property
    def name(self) -> str: ...


T = TypeVar("T", bound=Named)


class Indexed(dict[str, T]):
    """A dictionary that builds an index when `having` first asks for it, and then only adds what was stored since."""

    def __init__(self, objects: Mapping[str, T]) -> None:
        super().__init__(objects)
        self._stored = list(self)
        self._read: dict[Callable[[T], Hashable], int] = {}
        self._names: defaultdict[Hashable, dict[str, None]] = defaultdict(dict)

    def __setitem__(self, name: str, value: T) -> None:
        super().__setitem__(name, value)
        self._stored.append(name)

    def update(self, *entries: Any, **more: Any) -> None:
        for name, value in dict(*entries, **more).items():
            self[name] = value

    def once_having(self, key: Callable[[T], Hashable], value: Hashable) -> Iterator[T]:
        for name in filter(self.__contains__, self._stored[self._read.get(key, 0) :]):
            self._names[key, key(self[name])][name] = None
        self._read[key] = len(self._stored)
        return (self[name] for name in self._names.get((key, value), ()) if name in self)


def having(objects: Mapping[str, T], key: Callable[[T], Hashable], value: Hashable) -> Iterator[T]:
    """Yields the objects for which `key` gives this value. Each `key` function has an index of its own."""
    found = objects.once_having(key, value) if isinstance(objects, Indexed) else objects.values()
    return (each for each in found if key(each) == value)


def maybe_named(objects: Mapping[str, T], text: str) -> list[T]:
    """Returns the objects whose name, without its schema or arguments, stands in the text, and perhaps others."""
    if not isinstance(objects, Indexed):
        return list(objects.values())
    words = dict.fromkeys(["", *words_of(text)]) if objects else ()
    return [each for word in words for each in objects.once_having(_first_word, word)]


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _first_word(thing: Named) -> str:
    return next(iter(words_of(thing.name.partition("(")[0].rpartition(".")[2])), "")

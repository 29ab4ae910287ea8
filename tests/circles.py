"""Fails on an import circle. Imports inside functions, and those for type checking, count too."""

import sys
from graphlib import CycleError, TopologicalSorter

import grimp


def circle_in(package):
    graph = grimp.build_graph(package, cache_dir=None)
    try:
        TopologicalSorter({name: graph.find_modules_directly_imported_by(name) for name in graph.modules}).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return []


if __name__ == "__main__":
    if circle := circle_in(sys.argv[1]):
        sys.exit(f"These modules import each other in a circle: {' -> '.join(circle)}")

# SPDX-License-Identifier: MIT
"""The packages of scripts/sdxivm/ import each other in one direction."""

import ast
import unittest
from graphlib import TopologicalSorter
from importlib.util import resolve_name

from harness import ROOT

# Each package may import those listed. "" stands for the modules at the top.
MAY_IMPORT: dict[str, set[str]] = {
    "": set(),
    "build": {""},
    "evidence": {""},
    "guest": {"", "build", "evidence"},
    "run": {"", "build", "evidence", "guest"},
    "check": {"", "build", "evidence", "guest", "run"},
    "bench": {"", "build"},
    "dev": {"", "build", "run"},
}


def imports() -> dict[str, set[str]]:
    """For each module of sdxivm, the others that it imports."""
    top = ROOT / "scripts"
    paths = {".".join(path.relative_to(top).with_suffix("").parts): path
             for path in top.glob("sdxivm/**/*.py")}
    graph = {}
    for module, path in paths.items():
        named = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                named |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""),
                                      module.rpartition(".")[0])
                named |= {source, *(f"{source}.{alias.name}"
                                    for alias in node.names)}
        graph[module] = named & paths.keys()
    return graph


def package_of(module: str) -> str:
    return ".".join(module.split(".")[1:-1])


class Packages(unittest.TestCase):
    def test_each_package_imports_only_those_below_it(self) -> None:
        graph = imports()
        self.assertIn("sdxivm.guest.session", graph["sdxivm.run.mode"])
        self.assertEqual(set(map(package_of, graph)), set(MAY_IMPORT))
        for module, imported in graph.items():
            own = package_of(module)
            for other in imported:
                self.assertIn(package_of(other), MAY_IMPORT[own] | {own},
                              f"{module} imports {other}")

    def test_no_modules_import_each_other_in_a_circle(self) -> None:
        graph = imports()
        # The sorter raises an error that names the modules of a circle.
        self.assertCountEqual(TopologicalSorter(graph).static_order(), graph)

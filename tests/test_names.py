"""One name stands for one thing, so that a search finds it."""

import ast
from collections import defaultdict
from pathlib import Path

import panelsmith as ps

SOURCE = Path(ps.__file__).parent


def test_no_public_class_name_is_defined_twice():
    places = defaultdict(list)
    for path in SOURCE.rglob("*.py"):
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                places[node.name].append(path.relative_to(SOURCE).as_posix())
    assert places["Cohort"] == ["cohort/cohort.py"]
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}

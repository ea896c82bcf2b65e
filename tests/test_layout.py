import ast
from collections import defaultdict
from pathlib import Path

import bot


def test_no_type_name_is_defined_twice_outside_the_sandbox():
    """The sandbox plays GitHub, so it has a Run and a Label of its own."""
    root, homes = Path(bot.__file__).parent, defaultdict(list)
    for path in root.rglob("*.py"):
        if "sandbox" not in path.relative_to(root).parts:
            for node in ast.parse(path.read_text(encoding="utf-8")).body:
                if isinstance(node, ast.ClassDef):
                    homes[node.name].append(str(path.relative_to(root)))
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}

"""What import-linter cannot see: where SQL is written."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
STORES = ("edge_core/crackscout_edge/workspace/", "sync/crackscout_sync/store.py")
STATEMENT = re.compile(
    r"\bselect\b.+\bfrom\b|\binsert (or \w+ )?into\b|\bupdate \w+ set\b|\bdelete from\b|^\s*pragma \w"
    r"|\b(create|alter|drop) (table|index|view|trigger)\b",
    re.IGNORECASE | re.DOTALL,
)
RUNS_SQL = {"sql", "sql_many", "db", "execute", "executemany", "executescript"}


def lines_with_sql(source):
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)}

    def is_sql(node):
        match node:
            case ast.Attribute(attr=name):
                return name in RUNS_SQL
            case ast.Call(func=ast.Attribute(attr="value" | "column", value=owner)):
                return re.search("workspace|store", ast.unparse(owner))
            case ast.Constant(value=str(text)):
                return node not in docstrings and STATEMENT.search(text)
            case ast.JoinedStr():
                return STATEMENT.search(ast.unparse(node))

    return sorted({node.lineno for node in nodes if is_sql(node)})


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ('query = "SELECT id\\nFROM frames"', [1]),
        ('query = f"select {columns} from frames"', [1]),
        ("pass\nworkspace.sql(query)", [2]),
        ("self._workspace.value(query)", [1]),
        ('workspace.db["frames"].rows', [1]),
        ('"""Select the best from a batch."""\nself.brush.value()\nindex.column()', []),
    ],
)
def test_sql_is_recognised(source, lines):
    assert lines_with_sql(source) == lines


def test_only_the_store_modules_hold_sql():
    files = [file for package in ("app", "sync", "models", "edge_core") for file in (ROOT / package).rglob("*.py")]
    found = {file.relative_to(ROOT).as_posix(): lines for file in files if (lines := lines_with_sql(file.read_bytes()))}
    assert any(name.startswith(STORES) for name in found)
    assert {name: lines for name, lines in found.items() if not name.startswith(STORES)} == {}

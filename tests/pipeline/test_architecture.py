"""Rules about the tree itself."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "src" / "patent_atlas"
DAGSTER_FOLDERS = ("assets", "resources", "pipelines")
LAYERS = [
    ("errors", "progress", "arrays", "parallel"),
    ("dates", "settings", "store"),
    ("project", "tabular", "corpus"),
    ("sources",),
    ("embeddings",),
    ("terms",),
    ("retrieval",),
    ("landscapes", "catalog", "creation"),
    ("trends", "evaluation", "export"),
    ("report",),
    ("web", "refresh", "demo", "status"),
    DAGSTER_FOLDERS,
    ("atlas",),
    ("cli",),
    ("__init__", "__main__"),
]
LEVEL = {name: level for level, layer in enumerate(LAYERS) for name in layer}


def modules():
    yield from ((path.relative_to(PACKAGE).parts[0].removesuffix(".py"), path) for path in PACKAGE.rglob("*.py"))
    yield from ((folder, path) for folder in DAGSTER_FOLDERS for path in (ROOT / folder).rglob("*.py"))


def imports(node):
    """What a module imports when it runs, lazily or not."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def test_data_flows_one_way():
    upward = [
        f"{path.relative_to(ROOT)} imports {name}"
        for part, path in modules()
        for name in imports(ast.parse(path.read_text()))
        if (name.startswith("patent_atlas.") and LEVEL[name.split(".")[1]] > LEVEL[part])
        or (name.split(".")[0] == "dagster" and part not in DAGSTER_FOLDERS)
    ]
    assert upward == []


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = [".".join(path.parent.relative_to(PACKAGE.parent).parts) for path in PACKAGE.rglob("__init__.py")]
    assert sorted(listed) == sorted([*found, *(f"patent_atlas.{folder}" for folder in DAGSTER_FOLDERS)])


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"polars", "numpy", "pydantic"}),
        (["similar", "90000005"], {"dagster", "torch", "openvino", "numba", "matplotlib"}),
        (["terms", "emerging"], {"dagster", "torch", "openvino", "numba", "matplotlib"}),
    ],
)
def test_queries_import_nothing_heavy(built, arguments, unwanted):
    run = [sys.executable, "-X", "importtime", "-m", "patent_atlas", "-C", built.root, *arguments]
    log = subprocess.run(run, capture_output=True, text=True, check=True).stderr
    loaded = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "click" in loaded and not loaded & unwanted

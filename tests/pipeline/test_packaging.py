import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from patent_atlas.errors import AtlasError, import_extra

ROOT = Path(__file__).parents[2]
FOLDERS = {
    "src/patent_atlas": "patent_atlas",
    **{name: f"patent_atlas/{name}" for name in ("assets", "resources", "pipelines")},
}


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    expected = {
        f"{package}/{path.relative_to(tmp_path / folder).as_posix()}"
        for folder, package in FOLDERS.items()
        for path in (tmp_path / folder).rglob("*")
        if path.is_file()
    }
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("patent_atlas/")} == expected


def test_a_missing_extra_is_named_with_its_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(AtlasError, match=r'pip install "\.\[dask\]"'):
        import_extra("distributed", "dask")


def test_the_generated_pages_are_current():
    for name, write in runpy.run_path(str(ROOT / "docs" / "reference.py"))["PAGES"].items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == write(), "Run: python docs/reference.py"


def test_a_local_build_and_the_queries_open_no_connection(copy):
    script = """
import sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print("network", event, arguments)
        raise OSError("no network in this test")
sys.addaudithook(watch)
from patent_atlas import Atlas
atlas = Atlas.open(sys.argv[1])
atlas.store.withdraw("text_vectors", "2013")
atlas.landscape("wind", text="wind turbine")
assert "built" in atlas.build(2013)["action"]
atlas.terms("popular", like="turbine", top=3)
atlas.forecast("quantum teapot")
print("done")
"""
    done = subprocess.run([sys.executable, "-c", script, copy.root], capture_output=True, text=True)
    assert done.stdout == "done\n", done.stderr

"""A project's Dagster instance folder, and the UI that runs on it. This module does not import Dagster."""

import os
import subprocess
import sys
from pathlib import Path

from dotenv import dotenv_values, set_key

from patent_atlas.errors import AtlasError
from patent_atlas.project import SETTINGS_FILE

HOME = ".dagster"
_FILES = {
    f"{HOME}/dagster.yaml": "telemetry:\n  enabled: false\nnux:\n  enabled: false\n",
    "workspace.yaml": (
        "load_from:\n  - python_module:\n"
        "      module_name: patent_atlas.pipelines.definitions\n      location_name: patent_atlas\n"
    ),
}


def prepare_home(root: Path) -> Path:
    """Write whichever of Dagster's files the project lacks, and return the instance folder."""
    (root / HOME).mkdir(exist_ok=True)
    for name, text in _FILES.items():
        if not (root / name).exists():
            (root / name).write_text(text, encoding="utf-8")
    # `dagster dev` reads .env, and needs an absolute path there. It is set again after the project is moved or copied.
    home, env = root / HOME, root / ".env"
    named = dotenv_values(env).get("DAGSTER_HOME") or HOME
    if Path(named).name == HOME and named != str(home):
        set_key(env, "DAGSTER_HOME", str(home))
    return home


def project_folder() -> Path:
    """The project that Dagster's own tools should load."""
    if named := os.environ.get("PATENT_ATLAS_PROJECT"):
        return Path(named).resolve()
    beside_home = Path(os.environ.get("DAGSTER_HOME") or HOME).resolve().parent
    return beside_home if (beside_home / SETTINGS_FILE).exists() else Path.cwd()


def run_ui(root: Path, port: int) -> None:
    """Run the web server and the daemon until interrupted."""
    environment = {
        **os.environ,
        "DAGSTER_HOME": str(prepare_home(root)),
        "PATENT_ATLAS_PROJECT": str(root),
    }
    command = [sys.executable, "-m", "dagster", "dev", "-w", "workspace.yaml", "-h", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, cwd=root, env=environment) as server:
        try:
            if server.wait():
                raise AtlasError("The Dagster UI stopped with an error; see its output above.")
        except KeyboardInterrupt:
            server.terminate()

"""Run benchmarks: `python -m benchmarks --data DIR --work DIR [NAME]...`."""

import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path

import click

from patent_atlas.tabular import render

HERE = Path(__file__).parent
NAMES = [
    module.name
    for module in pkgutil.iter_modules([str(HERE)])
    if "\ndef run(" in (HERE / f"{module.name}.py").read_text(encoding="utf-8")
]
LONG = ("scale", "full_size")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--data", required=True, type=click.Path(exists=True, path_type=Path), help="The folder of real data.")
@click.option("--work", required=True, type=click.Path(path_type=Path), help="A folder for projects; it is reused.")
def main(names: tuple[str, ...], data: Path, work: Path) -> None:
    """Run the named benchmarks, or all but the long ones, each in a process of its own."""
    work.mkdir(parents=True, exist_ok=True)
    if len(names) == 1:
        rows = importlib.import_module(f"benchmarks.{names[0]}").run(data.resolve(), work.resolve())
        click.echo(f"\n{names[0]}\n{render(rows, 'table')}")
        return
    for name in names or [name for name in NAMES if name not in LONG]:
        subprocess.run([sys.executable, "-m", "benchmarks", name, "--data", data, "--work", work], check=True)


if __name__ == "__main__":
    main()

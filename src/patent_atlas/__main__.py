"""`python -m patent_atlas` is the `patent-atlas` command."""

from patent_atlas.cli.main import run

run()

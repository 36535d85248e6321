"""`python -m patent_atlas` is the `patent-atlas` command."""

from patent_atlas.cli.main import main

main(prog_name="patent-atlas")

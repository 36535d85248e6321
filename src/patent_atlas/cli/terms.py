"""Commands for terms."""

import click

COMMANDS: tuple[click.Command, ...] = ()

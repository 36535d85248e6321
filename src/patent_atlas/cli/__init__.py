"""The command line: argument parsing and printing. Modules import the library only when a command runs."""

PYTHON ?= python3
BIN := .venv/bin
DEMO ?= demo

.PHONY: demo test lint ui

demo: .venv/.installed
	$(BIN)/patent-atlas demo $(DEMO)

test: .venv/.installed-dev
	$(BIN)/pytest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	.ci/typecheck

ui: .venv/.installed
	$(BIN)/patent-atlas -C $(DEMO) ui

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev]"
	touch .venv/.installed $@

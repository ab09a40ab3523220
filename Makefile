PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Installing bundles the editor, so a change to its sources installs again.
PACKAGING := pyproject.toml constraints.txt hatch_build.py $(wildcard frontend/*.js*)
QUICK := not (slow or browser or faults or postgres or stateful or peer)

.PHONY: demo test lint benchmarks migration translations lock

demo: $(VENV)/.installed
	@$(BIN)/lti-grader demo $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal $(if $(ARGS),$(ARGS),-m '$(QUICK)')

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

migration: $(VENV)/.installed-dev
	$(BIN)/python -m lti_grader.db.migrations $(ARGS)
	$(BIN)/ruff format lti_grader/db/migrations

translations: $(VENV)/.installed-dev
	$(BIN)/python -m lti_grader.translations

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --all-extras --python-version 3.11 \
		--no-header --no-annotate pyproject.toml --output-file constraints.txt $(ARGS)

# uv installs in seconds what takes pip minutes.
$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check uv

INSTALL = $(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --compile-bytecode \
	--reinstall-package lti-grader

$(VENV)/.installed: $(PACKAGING) | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: $(PACKAGING) | $(BIN)/uv
	$(INSTALL) --editable '.[dev,postgres,redis]'
	@touch $@ $(VENV)/.installed

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := -m pytest -q -n auto --maxprocesses 8

.PHONY: demo test test-slow test-floors lint docs check-install check-wheels

demo: $(VENV)/installed
	$(BIN)/hubkit compare wine breast_cancer digits -k 10 --scale minmax --ties random --no-cache

test: $(VENV)/installed-dev
	$(BIN)/python $(PYTEST) -m "not slow"

test-slow: $(VENV)/installed-dev
	$(BIN)/python $(PYTEST) -m slow

test-floors:
	$(PYTHON) -m venv .venv-floors
	sed -n 's/^ *"\([^"]*\)>=\([^"]*\)",$$/\1==\2/p' pyproject.toml > .venv-floors/floors.txt
	.venv-floors/bin/pip install -q -r .venv-floors/floors.txt -e ".[dev]"
	.venv-floors/bin/python $(PYTEST) -m "not slow"

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/installed-docs
	$(BIN)/sphinx-build -q -W --keep-going $(SPHINXOPTS) docs build/docs

check-install:
	PYTHON=$(PYTHON) .ci/check-install

check-wheels: | $(BIN)/pip
	VENV=$(VENV) .ci/check-wheels

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[dev,dask]"
	touch $@

# Left to itself, scanpy's anndata may take pandas back to an older release.
$(VENV)/installed-docs: $(VENV)/installed
	$(BIN)/pip install -q -e ".[docs]" "$$($(BIN)/pip freeze | grep '^pandas==')"
	touch $@

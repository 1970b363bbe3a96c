PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test lint check bench files accuracy load openapi

run: .venv/installed
	$(BIN)/polyfitd $(FLAGS)

test: .venv/installed-test
	$(BIN)/pytest -q

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/kubernetes-validate --strict --quiet deploy/kubernetes.yaml

check: lint test

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks.speed $(ONLY)

files: .venv/installed-bench
	$(BIN)/python -m benchmarks.files $(ROWS)

accuracy: .venv/installed-bench
	$(BIN)/python -m benchmarks.accuracy

load: .venv/installed-bench
	$(BIN)/python -m benchmarks.load $(ONLY)

openapi: .venv/installed
	$(BIN)/python openapi/generate.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("polyfitd needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(INSTALL) --editable '.[$*]'
	touch $@

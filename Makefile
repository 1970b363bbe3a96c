PYTHON ?= python3
CLIENTS ?= python typescript
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: run test lint check bench files accuracy load openapi clients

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

# typescript needs Node; go needs Go and Java.
clients: .venv/installed-test .venv/clients/installed
	PATH="$(CURDIR)/.venv/clients/bin:$$PATH" $(BIN)/python -m tests.clients.check $(CLIENTS)

.venv/clients/installed: tests/clients/requirements.txt .venv/installed
	$(BIN)/python -m venv .venv/clients
	.venv/clients/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit("polyfitd needs Python 3.11 to 3.14, not %d.%d. Name another, as in: make run PYTHON=python3.14" % sys.version_info[:2])'
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/installed-%: .venv/installed
	$(INSTALL) --editable '.[$*]'
	touch $@

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.txt
HOSTILE := tests/properties/test_any_array.py  # These run on kernels that check their bounds.

.PHONY: demo test lint format requirements

demo: .venv/.installed  ## Find objects in a shipped photo.
	$(BIN)/findling demo

test: lint  ## Run every check, first installing the servers and tools that it lacks.
	$(BIN)/python tests/tools.py
	$(BIN)/pytest --numprocesses 2 --dist loadfile --ignore $(HOSTILE)
	$(BIN)/python tests/bounds.py $(HOSTILE)

lint: .venv/.installed-dev  ## Check style, types and the import rules.
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

format: .venv/.installed-dev  ## Fix what ruff can.
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

requirements: .venv/.installed-dev  ## Pin what pyproject.toml asks for, keeping the pins that still fit.
	$(BIN)/uv pip compile pyproject.toml --quiet --extra dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make requirements" --output-file requirements.txt

.env:  ## Make up a token and passwords for docker-compose.yml.
	umask 077 && for name in FINDLING_TOKEN POSTGRES_PASSWORD RABBITMQ_PASSWORD S3_PASSWORD; do \
		echo "$$name=$$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"; \
	done > $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml requirements.txt | $(BIN)/python
	@echo "Installing Findling into .venv"
	$(INSTALL) --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml requirements.txt | $(BIN)/python
	@echo "Installing Findling and its development tools into .venv"
	$(INSTALL) --editable ".[dev]"
	@touch $@ .venv/.installed

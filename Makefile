PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PACKAGES := core data_manifests store models runs extract detect evaluate train findings reports review workflows

.PHONY: demo test lint

demo: $(VENV)/.installed
	$(BIN)/vad-demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest

# mypy must see this folder under the name of the namespace, or it checks almost nothing.
lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	link=$$(mktemp -d) && trap 'rm -r "$$link"' EXIT && ln -s "$(CURDIR)" "$$link/vad" && cd "$$link" && \
		"$(abspath $(BIN))/mypy" --config-file vad/pyproject.toml --cache-dir "$(CURDIR)/.mypy_cache" \
		$(addprefix -p vad.,$(PACKAGES))

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --editable '.[dev]'
	touch $@ $(VENV)/.installed

PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint requirements.lock

.PHONY: demo test lint bench soak lock

demo: .venv/installed
	$(BIN)/camrig run swank

test: lint
	scripts/install-packages tests
	$(BIN)/pytest -n 4 --dist worksteal -m "not full_size and not soak"
	$(BIN)/pytest -m full_size

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	scripts/install-packages tests benchmarks
	$(BIN)/python -m benchmarks $(ONLY)

SEEDS ?= 1 2 3 4 5 6 7 8 9 10
soak: .venv/installed
	for seed in $(SEEDS); do $(BIN)/camrig run swank --seed $$seed || exit; done

lock: .venv/installed-dev
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/installed-%: pyproject.toml requirements.lock | $(BIN)/python
	$(PIP) --editable '.[$*]'
	touch $@

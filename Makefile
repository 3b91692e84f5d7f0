PYTHON ?= python3
BIN := .venv/bin
export PATH := $(PATH):$(CURDIR)/.venv/conda/bin
PIP := $(BIN)/python -m pip install --quiet --constraint requirements.lock

.PHONY: demo test lint bench soak repeat planted docs lock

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

SCENARIO ?= world
DURATION ?= 10m
SEEDS ?= 1
soak: .venv/installed-all
	for seed in $(SEEDS); do \
		$(BIN)/camrig soak $(SCENARIO) --duration $(DURATION) --seed $$seed || exit; \
	done

repeat: .venv/installed-dev
	for seed in 1 2 3 4 5 6 7 8 9 10; do $(BIN)/camrig run swank --seed $$seed || exit; done
	$(BIN)/pytest -m soak --ignore $(PLANTED)

PLANTED := tests/bench/suites/world/test_planted.py
planted: .venv/installed-dev
	scripts/install-packages tests
	$(BIN)/pytest --capture no $(PLANTED)

docs: .venv/installed-dev
	$(BIN)/python scripts/reference.py docs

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

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo quick test lint format keys checks pictures bench

demo: .venv/installed
	@$(BIN)/kubyl-tui --sandbox

quick: lint
	$(BIN)/pytest -n 4 --dist worksteal -m "not cluster"

test: lint
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/installed
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed
	$(BIN)/ruff check --fix --exit-zero --quiet
	$(BIN)/ruff format

keys: .venv/installed
	$(BIN)/python -m scripts.keys

pictures: .venv/installed
	$(BIN)/python -m scripts.pictures $(ONLY)

checks: .venv/installed
	$(BIN)/python -m scripts.checks

bench: .venv/installed
	$(BIN)/python -m compileall -q kubyl_kube kubyl_tui reconciler widgets
	$(BIN)/python -m benchmarks $(ONLY)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[sandbox,dev]'
	touch $@

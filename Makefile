PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-rl test-clis test-model lint benchmark

demo: .venv/.installed
	$(BIN)/p2b evaluate quick
	$(BIN)/p2b explain runs/quick --agent passive --futures 3

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-rl: .venv/.installed-dev
	$(BIN)/python -m pip install --quiet --editable '.[rl]'
	$(BIN)/pytest tests/rl

test-clis: .venv/.installed-dev
	tests/real_clis/run

test-model: .venv/.installed-dev
	$(BIN)/python -m pip install --quiet --editable '.[local-model]'
	$(BIN)/pytest tests/real_model --capture=no -rs

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/.installed
	$(BIN)/python -m benchmarks

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/.installed

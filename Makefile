PYTHON ?= python3
BIN := .venv/bin
# Tests start hundreds of processes, and each would otherwise compile its imports again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-rl test-trl test-minari test-verifiers test-bounds test-clis test-model
.PHONY: test-atif test-all test-indexes test-quick test-frozen compiled-for-tests lint benchmark

demo: .venv/.installed
	@$(BIN)/p2b evaluate demo > /dev/null
	@$(BIN)/p2b explain runs/demo --futures 2 > /dev/null
	@$(BIN)/p2b report runs/demo --table account,lookahead

# One worker more than cores, because tests also wait for servers and browsers.
WORKERS ?= $(shell $(PYTHON) -c 'import os; print(min(8, os.cpu_count() + 1))')
PYTEST = $(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder

test: compiled-for-tests
	$(PYTEST)

test-quick: compiled-for-tests
	$(PYTEST) -m 'not slow'

test-frozen: compiled-for-tests
	$(PYTEST) tests/frozen

# On slower machine code, in which an index outside an array is an error.
test-indexes:
	NUMBA_BOUNDSCHECK=1 $(MAKE) test

# Goes on after a suite fails, since a machine may lack what one of them needs.
test-all:
	$(MAKE) --keep-going test test-bounds test-verifiers test-atif test-minari test-rl test-trl \
		test-clis test-model test-indexes

# Compiles once, on every core, so that no test waits for another.
compiled-for-tests: .venv/.installed-test
	$(BIN)/p2b compile

test-rl: .venv/.installed-test
	$(BIN)/python -m pip install --quiet --editable '.[rl]'
	$(BIN)/pytest tests/rl

test-minari: .venv/.installed-test
	$(BIN)/python -m pip install --quiet --editable '.[minari]'
	$(BIN)/pytest tests/frameworks/test_minari.py

# Tests reach only loopback, so the model is fetched before them.
test-trl: .venv/.installed-test
	$(BIN)/python -m pip install --quiet --editable '.[trl]'
	$(BIN)/hf download --quiet HuggingFaceTB/SmolLM2-135M-Instruct --exclude '*/*'
	HF_HUB_OFFLINE=1 $(BIN)/pytest tests/frameworks/test_trl.py

# verifiers pins packages of its own, so it gets an environment of its own.
test-verifiers: .venv/.installed-uv
	$(BIN)/uv run --isolated --no-project --with-editable '.[verifiers]' --with pytest \
		pytest tests/frameworks/test_verifiers.py

# harbor needs Python 3.12 or later, which uv finds or fetches.
test-atif: .venv/.installed-uv
	$(BIN)/uv run --isolated --no-project --python '>=3.12' --with-editable . \
		--with harbor --with inspect-scout --with pytest pytest tests/frameworks/test_atif.py

test-bounds: .venv/.installed-uv
	for other in vllm==0.35.* verifiers==0.4.* trl inspect-ai minari; do \
		echo "$$other" | $(BIN)/uv pip compile --quiet pyproject.toml - >/dev/null || exit 1; \
	done
	$(BIN)/uv venv --quiet --clear .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python .venv/lowest pytest
	.venv/lowest/bin/pytest tests/frozen

test-clis: .venv/.installed-test
	tests/real_clis/run

test-model: .venv/.installed-test
	$(BIN)/python -m pip install --quiet --editable '.[local-model]'
	$(BIN)/python -m tests.real_model.weights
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
	$(BIN)/python -m pip install --quiet --no-compile --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[dev]'
	touch $@ .venv/.installed-test .venv/.installed

.venv/.installed-test: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[test]'
	touch $@ .venv/.installed

.venv/.installed-uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	touch $@

PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: install demo test test-cases bench bench-memory lint lock

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-deps -r requirements.lock -e .
	$(BIN)/python -m compileall -q drillkit
	touch $@

demo: install
	$(BIN)/drillkit demo

test: install
	$(BIN)/pytest -n 2 --dist worksteal

# Every case with a known answer, in both runtimes and on three seeds.
test-cases: install
	$(BIN)/pytest -n 2 --dist worksteal tests/test_cases.py \
		--case-runtimes process,docker --case-seeds 1,2,3

bench: install
	$(BIN)/python benchmarks/speed.py

bench-memory: install
	$(BIN)/python benchmarks/memory.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv. Run it after changing the dependencies in pyproject.toml.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header \
		--no-annotate pyproject.toml -o requirements.lock

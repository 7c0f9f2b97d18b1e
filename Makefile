PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: test-slurm demo test lint types tree

demo: .venv/.demo
	$(BIN)/studyspec demo

# Two workers with one thread each: the tests are many and small.
test: lint types
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 -q

# Against a real one-node cluster. Without it, these tests are not collected.
test-slurm: .venv/.dev
	OMP_NUM_THREADS=1 tests/slurm/cluster.sh $(BIN)/pytest -q tests/slurm

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: .venv/.dev tree
	cd build/tree && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../mypy

# The installed shape of the package as symbolic links, for mypy and editors.
tree:
	@mkdir -p build/tree/studyspec
	@find build/tree/studyspec -type l -delete
	@for part in studyspec/* runtime audit templates specs; do ln -sfn ../../../$$part build/tree/studyspec/; done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.demo: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[demo]'
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[demo,dev]'
	@touch $@ .venv/.demo

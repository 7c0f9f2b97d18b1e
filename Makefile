PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint types tree docs test-quick test-slow test-lowest test-slurm test-gpu bench bench-gpu

demo: .venv/.demo
	$(BIN)/studyspec demo

# Two workers with one thread each, since the tests are many and small. mypy runs beside them.
PYTEST := OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 2 --dist loadgroup -q

test: lint
	$(MAKE) --jobs 2 --old-file tree types test-quick

test-quick: .venv/.dev
	$(PYTEST) -m "not slow"

test-slow: .venv/.dev
	$(PYTEST) -m slow

# With each dependency at the lowest version that pyproject.toml allows. Packages named in PINNED stay at the version
# in constraints.txt. TESTS chooses the tests.
test-lowest:
	$(PYTHON) -m venv build/lowest
	sed -nE 's/^    "([^">]+)>=([^",]+).*/\1==\2/p' pyproject.toml > build/lowest/floors.txt
	for name in $(PINNED); do sed -i.old "s/^$$name==.*/$$(grep ^$$name== constraints.txt)/" build/lowest/floors.txt; done
	build/lowest/bin/python -m pip install --quiet --constraint build/lowest/floors.txt --editable '.[demo,dev]'
	OMP_NUM_THREADS=1 build/lowest/bin/pytest -q $(TESTS)

# Against a real one-node cluster. Without it, these tests are not collected.
test-slurm: .venv/.dev
	OMP_NUM_THREADS=1 tests/slurm/cluster.sh $(BIN)/pytest -q tests/slurm

# The product beside its peers. SECTIONS chooses: see `python -m benchmarks --help`.
bench: .venv/.bench
	@$(BIN)/python -m benchmarks $(SECTIONS)

# Skipped on a machine without an NVIDIA driver. With one, it fails and says why if PyTorch cannot use the GPU.
test-gpu: .venv/.dev
	STUDYSPEC_GPU_REQUIRED=1 $(BIN)/pytest -q -rs tests/gpu

# The public network is only a yardstick, so it stays out of the environment. With STUDYSPEC_GPU_DRY_RUN=1, this and
# test-gpu run small on the CPU.
bench-gpu: .venv/.dev
	test -d build/peer || $(BIN)/python -m pip install --quiet --no-deps --target build/peer earthformer==0.2.1 einops
	PYTHONPATH=build/peer$${PYTHONPATH:+:$$PYTHONPATH} $(BIN)/python benchmarks/gpu.py $(if $(STUDYSPEC_GPU_DRY_RUN),--dry-run)

lint: .venv/.dev tree
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd build/tree && ../../$(BIN)/lint-imports --no-logo ../../pyproject.toml --no-cache

types: .venv/.dev tree
	cd build/tree && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../mypy

docs: .venv/.dev
	$(BIN)/python docs/spec_reference.py > docs/spec-reference.md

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
	$(INSTALL) $(PIP_FLAGS) --editable '.[demo,dev]'
	@touch $@ .venv/.demo

# The benchmarks use only the public Earthformer's model file, which needs none of its other dependencies.
.venv/.bench: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[bench]'
	$(INSTALL) --no-deps earthformer==0.2.1
	@touch $@

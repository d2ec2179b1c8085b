PYTHON ?= python3
CORES ?= all
BIN := .venv/bin

.PHONY: table1 setup test check pins

table1: setup
	$(BIN)/snakemake --cores $(CORES) results/table1.csv

# Every job is a new process, so bytecode and the kernels are compiled once, here.
setup: .venv/installed
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m crosswire.compute.agreement

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# The workers already fill the cores, and waiting BLAS threads would spin on them.
test: check
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadfile --no-loadscope-reorder

check: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/clang-format --dry-run --Werror src/crosswire/compute/cuda/*.cu*
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

# Pin what .venv holds now.
pins:
	$(BIN)/python -m pip freeze --exclude-editable --exclude torch > constraints.txt

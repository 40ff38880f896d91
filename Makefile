PYTHON ?= python3
BIN := .venv/bin

.PHONY: run lab test test-slow lint bench

run: .venv/.app
	$(BIN)/frugalfit serve $(ARGS)

lab: .venv/.dev
	$(BIN)/jupyter lab notebooks

# The source and the kernels are compiled first, or each test process would compile its own.
test: .venv/.dev
	$(BIN)/python -m compileall -q toolkit
	$(BIN)/python -c "import frugalfit as ff; ff.search(ff.example('heart'), 'race', evaluations=99, progress=False).rule()"
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 \
		--dist loadfile --no-loadscope-reorder $(ARGS)

test-slow:
	$(MAKE) test ARGS="-m slow $(ARGS)"

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Others: make bench BENCH=optimizers. docs/performance.md lists them.
BENCH ?= engine
bench: .venv/.peers
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/python benchmarks/$(BENCH).py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.app: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/.app

.venv/.peers: .venv/.dev
	$(BIN)/python -m pip install --quiet --editable ".[peers]"
	touch $@

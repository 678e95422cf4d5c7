PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint benchmark

demo: $(VENV)/core.installed
	$(BIN)/shapecut demo -o demo --overwrite

test: $(VENV)/test.installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadfile

lint: $(VENV)/test.installed $(VENV)/lint.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

# make benchmark DATA=folder, and SAM=1 to add the peers that need PyTorch.
benchmark: $(VENV)/benchmark.installed $(if $(SAM),$(VENV)/sam.installed)
	$(BIN)/python -m benchmarks "$(DATA)" $(if $(SAM),--sam)

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra in pyproject.toml; "core" is the package alone.
$(VENV)/%.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".$(if $(filter-out core,$*),[$*])"
	touch $@

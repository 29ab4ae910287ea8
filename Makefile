PYTHON ?= python3
JOBS ?= 3
BIN := .venv/bin
VENV := .venv/.installed

.PHONY: help demo test test-quick test-all lint docs bench servers

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-11s %s\n", $$1, $$2 }' Makefile

demo: $(VENV) ## Build a Temporal database in demo.db and show its status
	$(BIN)/tschema migrate --url sqlite:demo.db
	$(BIN)/tschema status --url sqlite:demo.db

# A file's tests stay on one worker, so that its module fixtures are built once.
test: $(VENV) ## Run the tests; ARGS goes to pytest
	$(BIN)/pytest -n $(JOBS) --dist loadfile -ra $(ARGS)

test-quick: $(VENV) ## Run the tests that need no server, in under a minute
	$(BIN)/pytest -n 2 --dist loadfile -ra -m "not slow" $(ARGS)

test-all: export TSCHEMA_TEST_ALL = 1
test-all: test ## Run every case where the tests would take a sample

lint: $(VENV) ## Check style, types, layers and import circles
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m tests.circles tschema

docs: $(VENV) ## Make the reference pages from the code
	$(BIN)/python -m tests.docs.reference > docs/commands.md
	$(BIN)/tschema lint --list-rules --format markdown > docs/rules.md

bench: $(VENV) ## Run the benchmarks
	$(BIN)/python -m benchmarks $(ARGS)

servers: $(VENV) ## Start the test servers and print their URLs; ARGS picks some
	@$(BIN)/python -m tests.servers $(ARGS)

$(VENV): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@

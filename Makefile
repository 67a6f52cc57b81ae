PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
APT = $(if $(filter 0,$(shell id -u)),,sudo) env DEBIAN_FRONTEND=noninteractive apt-get

.PHONY: demo test all-tests quick scenarios lint bench lock chromium

demo: $(READY)
	$(BIN)/plangate demo

test: $(READY) chromium
	@$(MAKE) --no-print-directory --keep-going --jobs=2 lint all-tests

# Three workers keep two cores busy, since a test often waits for a server.
all-tests: $(READY)
	MAKEFLAGS= $(BIN)/pytest -n 3 --dist loadgroup

quick: $(READY)
	$(BIN)/pytest -n 2 --dist worksteal -m "not slow"

scenarios: $(READY)
	$(BIN)/python -m tests.scenarios $(ONLY)

lint: $(READY)
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY) chromium
	$(BIN)/python -m bench $(ONLY)

# The Control Room's tests drive the machine's own browser.
chromium:
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null \
		|| command -v google-chrome >/dev/null || { $(APT) update -q && $(APT) install -qy --no-install-recommends chromium fonts-liberation; }

lock: $(BIN)/uv
	$(BIN)/uv pip compile -q --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml -o requirements.lock

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q uv==0.14.0

$(READY): requirements.lock pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install -q --compile-bytecode --python $(BIN)/python -r requirements.lock
	$(BIN)/uv pip install -q --python $(BIN)/python --no-deps -e .
	$(BIN)/python -m compileall -q src
	touch $@

PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
READY := .venv/.installed
JS_TOOLS := node_modules/.installed

.PHONY: demo test test-firefox test-containers latest types lint format bench chaos fuzz snapshots docs screenshots constraints clean

demo: $(READY)  ## Run the example stack in a scratch folder until Ctrl-C
	@scratch=$$(mktemp -d) && cd "$$scratch" && unset RUNEYA_DATA_DIR && \
	trap '"$(BIN)/runeya" down 2>/dev/null; rm -rf "$$scratch"' EXIT && trap : INT TERM HUP && \
	"$(BIN)/runeya" init --example 2>/dev/null && "$(BIN)/runeya" up

# Where Python may write no bytecode, every command in every test would compile the source again.
test: $(READY) $(JS_TOOLS)
	"$(BIN)/python" -m compileall -q agent cli controller core parsers
	"$(BIN)/pytest" -n auto --dist worksteal $(ARGS)

test-firefox: $(READY)  ## The overview, the log view and the service form
	"$(BIN)/pytest" -n 2 --firefox tests/controller/dashboard \
		-k "row_tells_the_truth or stays_text or described_from_nothing" $(ARGS)

test-containers: $(READY)  ## Starts a real Docker engine, as root, so it is no part of .ci/run
	tests/support/with-engine "$(BIN)/pytest" tests/end_to_end/test_containers.py $(ARGS)

latest:
	.ci/latest $(ARGS)

types: $(READY)  ## The API's types, which tsc checks the dashboard against
	mkdir -p build
	"$(BIN)/python" .ci/api_types.py > build/api.d.ts

lint: types $(JS_TOOLS)
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/lint-imports" --no-cache
	PYRIGHT_PYTHON_IGNORE_WARNINGS=1 "$(BIN)/pyright"
	node_modules/.bin/tsc
	node_modules/.bin/biome ci --error-on-warnings --colors=off

format: $(READY) $(JS_TOOLS)
	"$(BIN)/ruff" check --fix-only --quiet .
	"$(BIN)/ruff" format .
	node_modules/.bin/biome check --write

bench: $(READY)
	bench/run $(ARGS)

chaos: $(READY)
	"$(BIN)/python" -m chaos $(ARGS)

snapshots: $(READY)
	UPDATE_SNAPSHOTS=1 "$(BIN)/pytest" -q tests/compatibility

docs: $(READY)
	"$(BIN)/python" docs/tools/generate.py

screenshots: $(READY)
	"$(BIN)/python" docs/tools/screenshots.py

fuzz: $(READY)
	FUZZ_SCALE=$${FUZZ_SCALE:-20} "$(BIN)/pytest" -q -s tests/fuzz $(ARGS)

constraints: $(READY)
	{ head -n 1 constraints.txt; "$(BIN)/pip" freeze --exclude-editable; } > constraints.new
	mv constraints.new constraints.txt

clean:
	rm -rf .venv .bench .tools node_modules build *.egg-info .pytest_cache .ruff_cache

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Runeya needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	test -x "$(BIN)/pip" || $(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	touch $@

# Without npm, the tests that need these tools skip.
$(JS_TOOLS): package.json
	if command -v npm >/dev/null; then npm install --silent && touch $@; fi

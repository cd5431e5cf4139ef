PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
READY := .venv/.installed

.PHONY: demo test lint format bench constraints clean

demo: $(READY)  ## Run the example stack in a scratch folder until Ctrl-C
	@scratch=$$(mktemp -d) && cd "$$scratch" && unset RUNEYA_DATA_DIR && \
	trap '"$(BIN)/runeya" down 2>/dev/null; rm -rf "$$scratch"' EXIT && trap : INT TERM HUP && \
	"$(BIN)/runeya" init --example 2>/dev/null && "$(BIN)/runeya" up

test: $(READY)
	"$(BIN)/pytest" -n auto --dist worksteal $(ARGS)

lint: $(READY)
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	PYRIGHT_PYTHON_IGNORE_WARNINGS=1 "$(BIN)/pyright"

format: $(READY)
	"$(BIN)/ruff" check --fix-only --quiet .
	"$(BIN)/ruff" format .

constraints: $(READY)
	{ head -n 1 constraints.txt; "$(BIN)/pip" freeze --exclude-editable; } > constraints.new
	mv constraints.new constraints.txt

clean:
	rm -rf .venv build *.egg-info .pytest_cache .ruff_cache

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Runeya needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	test -x "$(BIN)/pip" || $(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	touch $@

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: lint typecheck

lint:
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy can't follow package-dir, so it gets a tree of links that has the installed layout.
typecheck:
	rm -rf build/typed && mkdir -p build/typed/opconform
	ln -s $(addprefix $(CURDIR)/,$(wildcard conformance/*) adapters reference reports specs) build/typed/opconform
	MYPYPATH=build/typed $(BIN)/mypy -p opconform

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs tutorials wheel-test lowest-test constraints

demo: $(VENV)/.installed
	$(BIN)/panelsmith demo --out demo --force

test: $(VENV)/.installed
	$(BIN)/pytest --numprocesses=2 --dist=loadfile

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.installed
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs build/docs

tutorials: $(VENV)/.installed
	$(BIN)/python scripts/refresh_tutorials.py

wheel-test:
	scripts/check_install.sh $(PYTHON)

lowest-test:
	scripts/check_lowest.sh $(PYTHON)

constraints:
	uv pip compile pyproject.toml --extra dev --extra umap --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

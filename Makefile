PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint bench browser wheel constraints

demo: .venv/app
	$(BIN)/workbench demo workbench-demo
	$(BIN)/workbench app --project workbench-demo

test: lint browser
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

bench: browser
	$(BIN)/python benchmarks/speed/run.py

# mypy and import-linter do not follow the package-dir mapping, so they read the built wheel.
lint: wheel
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m zipfile --extract build/wheel/*.whl build/unpacked
	cd build/unpacked && $(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p workbench
	cd build/unpacked && $(BIN)/lint-imports ../../pyproject.toml --no-cache --no-logo

wheel: .venv/dev
	rm -rf build
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir build/wheel .

# A Chromium on PATH is used as it is. Root on Debian gets Debian's; others get Playwright's.
browser: .venv/dev
	@command -v chromium >/dev/null \
		|| { [ "$$(id -u)" = 0 ] && grep -qs '^ID=debian' /etc/os-release \
			&& apt-get update -qq && apt-get install -y -qq chromium >/dev/null; } \
		|| $(BIN)/playwright install --with-deps chromium

constraints: .venv/dev
	$(BIN)/python -m pip list --format freeze --exclude eval-workbench --exclude pip > constraints.txt

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/app: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(INSTALL) --editable .
	touch $@

.venv/dev: .venv/pyvenv.cfg pyproject.toml constraints.txt
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/app

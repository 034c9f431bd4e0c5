# Every target sets up what it needs. docs/development.md describes them.

PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin

export VIRTUAL_ENV := $(abspath $(VENV))
export PYO3_PYTHON := $(BIN)/python

.PHONY: test lint format build demo bench wheel test-slow test-package test-lowest

test: lint build
	cargo test --locked
	$(BIN)/pytest -q

test-slow: build
	$(BIN)/pytest -q -m slow

lint: $(VENV)/ready
	cargo fmt --check
	cargo clippy --locked --all-targets --features python -- -D warnings
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps --features python
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

format: $(VENV)/ready
	cargo fmt
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

build: $(VENV)/ready
	$(BIN)/maturin develop --release --locked

demo: build
	$(BIN)/python examples/demo.py

bench: build
	$(BIN)/python benches/compare.py $(ARGS)

wheel: $(VENV)/ready
	rm -rf dist
	$(BIN)/maturin build --release --locked --out dist
	$(BIN)/maturin sdist --out dist

test-package: wheel
	$(BIN)/python tests/check_install.py dist/*.whl dist/*.tar.gz "git+file://$(CURDIR)"

test-lowest: wheel
	$(PYTHON) -m venv --clear target/lowest
	target/lowest/bin/pip install -q dist/*.whl -r tests/lowest.txt
	target/lowest/bin/pytest -q tests/frames

$(VENV)/ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q "pip>=25.1"
	$(BIN)/python -m pip install -q --group dev
	touch $@

PYTHON ?= python3
VENV := .venv
BIN := $(abspath $(VENV))/bin
# Resolved before the PATH changes below. A different version recreates the environment.
INTERPRETER := $(shell $(PYTHON) -c "import sys; print(sys.executable)")
VERSION := $(shell "$(INTERPRETER)" -c "import sysconfig; print(sysconfig.get_python_version())")
SOURCES := meson.build $(shell find src -name __pycache__ -prune -o -print)

# meson-python finds meson, ninja and cython on the PATH.
export PATH := $(BIN):$(PATH)

.PHONY: install demo test test-slow lint bench sanitize docs wheel clean
.SECONDARY:

install: $(VENV)/installed

demo: install
	$(BIN)/stellarnn demo

test: install $(VENV)/group-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

test-slow: install $(VENV)/group-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 -m slow

lint: install $(VENV)/group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=src $(BIN)/lint-imports

bench: install $(VENV)/group-test $(VENV)/group-bench
	$(BIN)/pytest bench $(ARGS)

docs: install $(VENV)/group-docs
	$(BIN)/sphinx-build --fail-on-warning --quiet docs build/docs

wheel: $(VENV)/group-wheel
	$(BIN)/python -m build

# Python itself is not instrumented, so the runtime is preloaded, and leak detection is off.
sanitize: install $(VENV)/group-test
	$(BIN)/python -m pip install --quiet --no-build-isolation --no-deps --upgrade \
		--target build/sanitized -Cbuild-dir=build/sanitize \
		-Csetup-args=-Db_sanitize=address,undefined -Csetup-args=-Db_lundef=false \
		-Csetup-args=-Doptimization=1 -Csetup-args=-Dc_args=-fno-sanitize-recover=all .
	for isa in $$($(BIN)/python -c "from stellarnn import _core; print(*_core.list_instruction_sets())"); do \
		STELLARNN_ISA=$$isa PYTHONPATH=$(CURDIR)/build/sanitized ASAN_OPTIONS=detect_leaks=0 \
		LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
		$(BIN)/pytest --capture=sys -m kernel --ignore tests/embedding $(ARGS) || exit; \
	done

clean:
	rm -rf build dist $(VENV)

$(VENV)/created-$(VERSION):
	"$(INTERPRETER)" -c "import sys; sys.exit(sys.version_info < (3, 14) and \
		'stellarnn needs Python 3.14 or later, not $(VERSION); select one with make PYTHON=')"
	"$(INTERPRETER)" -m venv --clear $(VENV)
	touch $@

$(VENV)/group-%: pyproject.toml $(VENV)/created-$(VERSION)
	$(BIN)/python -m pip install --quiet --group $*
	touch $@

$(VENV)/installed: $(SOURCES) $(VENV)/group-build
	$(BIN)/python -m pip install --quiet --no-build-isolation -Cbuild-dir=$(VENV)/build .
	touch $@

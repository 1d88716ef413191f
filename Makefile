PYTHON ?= python3
BIN := .venv/bin
RUNTIME := .venv/.runtime
DEV := .venv/.dev
LEGACY := .venv-legacy/.ready
INSTALL := -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint

demo: $(RUNTIME)
	$(BIN)/sealegs demo

test: $(DEV) $(LEGACY)
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(RUNTIME): setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) -e .
	touch $@

$(DEV): $(RUNTIME)
	$(BIN)/python $(INSTALL) -e '.[train,eda,dev]'
	touch $@

# The interpreter that older devices have. It has no wheel past Python 3.11; its tests then skip.
$(LEGACY):
	$(PYTHON) -m venv .venv-legacy
	.venv-legacy/bin/python $(INSTALL) numpy==1.26.4 'numba>=0.68,<0.69' msgpack pyserial \
		'tflite-runtime==2.14.0; python_version < "3.12"'
	touch $@

PYTHON ?= python3
BIN := .venv/bin
RUNTIME := .venv/.runtime
DEV := .venv/.dev
NATIVE := .venv/.native
MODULES := deploy/web/node_modules/.package-lock.json
LEGACY := .venv-legacy/.ready
INSTALL := -m pip install --quiet --disable-pip-version-check
MEASURE := OPENBLAS_NUM_THREADS=1 $(BIN)/python -m

.PHONY: demo test test-quick lint wheels unity web bindings test-arm fuzz soak model-default model-demo \
	forecast bench bench-full bench-live bench-room bench-commands bench-decoding tables export-figures \
	forecast-figures ifep-figures native-figures

demo: $(RUNTIME)
	$(BIN)/sealegs demo

test: $(DEV) $(LEGACY) $(if $(shell command -v npm),$(MODULES))
	$(BIN)/pytest -n 2 --dist loadfile

test-quick: $(DEV)
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

wheels: $(DEV)
	$(BIN)/python -m tools.wheels

unity: $(NATIVE)
	$(BIN)/python deploy/unity/pack.py $(ARGS)

web: $(MODULES) $(if $(shell command -v wasm-ld),$(RUNTIME),$(NATIVE))
	$(BIN)/python deploy/web/serve.py $(ARGS)

bindings: $(RUNTIME)
	$(BIN)/python -m tools.bindings

# Long checks.

test-arm: $(DEV)
	$(MEASURE) tools.arm_replay $(ARGS)

fuzz: $(RUNTIME)
	NUMBA_BOUNDSCHECK=1 SEALEGS_CACHE=build/fuzz/cache $(MEASURE) tools.fuzz $(ARGS)

soak: $(RUNTIME)
	$(MEASURE) tools.soak $(ARGS)

# What ships in edge/model/shipped. The default model and the forecast need the public data in ../shared.

model-default model-demo: model-%: $(DEV)
	$(MEASURE) tools.models $*

forecast: $(DEV)
	$(MEASURE) tools.dense_fms

# The figures in docs/evidence.md.

bench: $(DEV)
	$(MEASURE) benchmarks.throughput $(ARGS)

bench-full: $(DEV)
	$(MEASURE) benchmarks.throughput --full $(ARGS)

bench-live bench-room: bench-%: $(DEV)
	$(MEASURE) benchmarks.$* $(ARGS)

export-figures ifep-figures: %-figures: $(DEV)
	$(MEASURE) benchmarks.$* $(ARGS)

bench-commands bench-decoding: bench-%: $(DEV)
	$(MEASURE) tools.figures.$* $(ARGS)

forecast-figures native-figures: %-figures: $(DEV)
	$(MEASURE) tools.figures.$* $(ARGS)

tables: $(DEV)
	$(MEASURE) tools.figures.model_scores $(ARGS)

# Set-up.

$(RUNTIME): setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/python $(INSTALL) -e .
	touch $@

$(NATIVE): $(RUNTIME)
	$(BIN)/python $(INSTALL) -e '.[native]'
	touch $@

$(MODULES): deploy/web/package-lock.json
	@command -v npm >/dev/null || { echo "The page needs npm. Install Node.js 20 or later."; exit 1; }
	npm ci --prefix deploy/web --silent

$(DEV): $(NATIVE)
	$(BIN)/python $(INSTALL) -e '.[train,formats,eda,dev]'
	touch $@

# The interpreter that older devices have. It has no wheel past Python 3.11; its tests then skip.
$(LEGACY):
	if $(PYTHON) -c 'import sys; sys.exit(sys.version_info >= (3, 12))'; then \
		$(PYTHON) -m venv .venv-legacy && .venv-legacy/bin/python $(INSTALL) \
			numpy==1.26.4 tflite-runtime==2.14.0 'numba>=0.68,<0.69' msgpack pyserial; \
	fi
	mkdir -p .venv-legacy && touch $@

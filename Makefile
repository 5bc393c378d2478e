PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --no-warn-conflicts
# The tests use Cargo's `dev` profile, so that they and the packages under test share one build.
PROFILE := release
test lint: PROFILE := dev
# These need the Node package.
NODE_TESTS := tests/chaos tests/cluster
DATA_ON_CLUSTER := tests/cluster/test_data_suite.py
# `make soak` also runs these on DuckDB 1.5 and Polars 1.
ENGINE_TESTS := bindings-python/tests/test_engine_scans.py bindings-python/tests/test_store_sql.py
WASI_TESTS := tests/wasi tests/test_scenarios.py

BENCHMARKS := tiny tables bulk csv_load planning edits queries keyed orders changes iceberg writer background many_partitions growth upkeep s3 library_cycle http_cycle thrift_cycle hosts wasi_rows browser_rows server_memory
BENCH_PATH := examples:examples/wasi:tests/cluster:tests/hive:tests/server:tests/thrift:$(VENV)/peers

export PIP_DISABLE_PIP_VERSION_CHECK := 1

.PHONY: demo test test-native test-cluster test-data-on-cluster test-wasi lint bench soak dist generate install tools can-build can-test

## Eight processes append the flights while another is killed; then aggregates and compaction.
demo: install
	$(BIN)/python examples/demo.py

## Every test, the Python ones against the installed wheel. The parts run side by side, to keep two cores busy.
test: can-test install tools
	$(MAKE) --no-print-directory --jobs --output-sync=line PROFILE=$(PROFILE) test-cluster test-data-on-cluster test-javascript test-wasi

test-native:
	cargo test --locked --quiet --workspace --exclude txnstore-python
	cargo run --locked --quiet --example main_job
	$(BIN)/python -m pytest $(addprefix --ignore=,$(NODE_TESTS) $(WASI_TESTS))

test-cluster: test-native node-package
	$(BIN)/python -m pytest $(NODE_TESTS) --ignore=$(DATA_ON_CLUSTER)

test-data-on-cluster: test-native
	$(BIN)/python -m pytest $(DATA_ON_CLUSTER)

# After the browser's modules, since their tests take longer.
test-wasi: browser-package
	$(MAKE) --no-print-directory component
	$(BIN)/python -m pytest $(WASI_TESTS)

lint:: install $(VENV)/dev.installed
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo run --locked --quiet -p xtask -- check
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest txnstore._native

## Each script prints its tables. `make bench BENCHMARKS="tables edits"` runs only those.
bench: install transpiled js-packages $(VENV)/dev.installed $(VENV)/peers
	set -e; for script in $(BENCHMARKS); do PYTHONPATH=$(BENCH_PATH) $(BIN)/python bench/$$script.py; done

soak:: install node-package $(VENV)/dev.installed $(VENV)/old-readers $(VENV)/iceberg-readers $(VENV)/peers
	TXNSTORE_SOAK=1 $(BIN)/python -m pytest --timeout 0
	$(BIN)/python -m pytest --timeout 0 tests/iceberg/in_spark.py
	PYTHONPATH=$(VENV)/peers:$(VENV)/old-readers $(BIN)/python -m pytest $(ENGINE_TESTS)
	PYTHONPATH=tests/cluster $(BIN)/python tests/hive/differential.py
	$(BIN)/python tests/chaos/level_off.py

## Downloads what the tests and linters need, and builds nothing.
tools:: can-test $(VENV)/dev.installed $(VENV)/old-readers $(VENV)/iceberg-readers
	tools/scripts/with-wasm-target true
	tools/scripts/require postgresql >/dev/null
	tools/scripts/require seaweedfs >/dev/null

can-build can-test:
	@PYTHON=$(PYTHON) tools/scripts/check-tools $(@:can-%=%)

## Rewrites the code that comes from the tables of operations and of data calls.
generate:
	cargo run --locked --quiet -p xtask -- generate

## Builds the wheel and installs it in the virtual environment.
install: can-build $(VENV)/demo.installed
	rm -rf target/wheels
	$(BIN)/maturin build --locked --profile $(PROFILE) --quiet --interpreter $(BIN)/python --out target/wheels
	$(INSTALL) --force-reinstall --no-deps target/wheels/txnstore-*.whl

## One of the dependency groups in pyproject.toml.
$(VENV)/%.installed: pyproject.toml | $(VENV)/pip.upgraded
	$(INSTALL) $(if $(filter gravitino,$*),--no-deps) --group $*
	touch $@

$(VENV)/dev.installed: | $(VENV)/gravitino.installed

# Before the rule of `soak` that runs pytest.
ifneq ($(filter soak,$(MAKECMDGOALS)),)
$(VENV)/dev.installed: | $(VENV)/spark.installed
endif

## Other versions of packages that the environment has, each set in a directory of its own.
$(VENV)/peers $(VENV)/old-readers $(VENV)/iceberg-readers: pyproject.toml | $(VENV)/pip.upgraded
	rm -rf $@
	$(INSTALL) --target $@ --group $(@F)

## An older pip knows no dependency groups.
$(VENV)/pip.upgraded:
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) "pip>=25.1"
	touch $@

# The other hosts and the server add their own steps to tools, lint, soak and dist.
include $(sort $(wildcard tools/make/*.mk))

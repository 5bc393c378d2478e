# What a release promises: its public names, its API reference, its format and its licence.

.PHONY: reference surface fixture test-release

SURFACE := PYTHONPATH=tests/server $(BIN)/python tools/surface/compare.py

## Builds Rust's API reference, in target/doc.
reference:
	rm -rf target/doc
	RUSTDOCFLAGS="-D warnings" cargo doc --locked --quiet --no-deps -p txnstore-core -p txnstore -p txnstore-server

## Records the new public names.
surface: PROFILE := dev
surface: install reference node_modules/.installed $(VENV)/dev.installed
	$(SURFACE) --record

## Writes the store of a new format version that every later release must open.
fixture: PROFILE := dev
fixture: install $(VENV)/dev.installed
	PYTHONPATH=tests/cluster:tests/server $(BIN)/python tests/format/make_fixture.py tests/format/format-$(VERSION).tar.xz

lint:: reference node_modules/.installed
	$(SURFACE)
	$(BIN)/python tools/scripts/licences.py

RELEASE := 2be6e84a599efb05536eef247b507c50e33cdad7

## The Python package of 0.1.0, built from git. In our build directory it would displace our own crates.
$(VENV)/released: | $(VENV)/demo.installed
	rm -rf target/released $@.partial
	mkdir -p target/released
	git archive --output target/released/source.tar $(RELEASE)
	tar -xf target/released/source.tar -C target/released
	cd target/released && $(abspath $(BIN))/maturin build --locked --profile dev --quiet \
		--interpreter $(abspath $(BIN))/python --target-dir target --out wheels
	$(INSTALL) --no-deps --target $@.partial target/released/wheels/txnstore-*.whl
	mv $@.partial $@
	rm -rf target/released

## Runs that release beside this one: on one store, and as a client of this server.
test-release: install $(VENV)/dev.installed $(VENV)/released
	$(BIN)/python -m pytest tests/format/with_the_release.py

soak:: test-release

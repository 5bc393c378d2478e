# What a release promises: its public names, its API reference, its format and its licence.

.PHONY: reference surface fixture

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

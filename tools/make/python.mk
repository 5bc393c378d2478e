# The Python distributions.

## The wheel and the source distribution.
dist:: install
	mkdir -p dist
	rm -f dist/txnstore-*.whl dist/txnstore-*.tar.gz
	cp target/wheels/txnstore-*.whl dist/
	$(BIN)/maturin sdist --out dist

## Installs from the source distribution and from a git URL, each of which is a cold build.
soak:: install $(VENV)/dev.installed
	$(BIN)/python -m pytest --timeout 0 tests/packaging/from_source.py

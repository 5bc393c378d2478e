# The WASI component.

.PHONY: component transpiled

JCO := examples/wasi/node_modules/.package-lock.json

## Builds dist/txnstore.wasm.
component:
	tools/scripts/build-wasm txnstore-component
	cargo run --locked --quiet -p xtask -- component target/txnstore_component.wasm dist/txnstore.wasm

$(JCO): examples/wasi/package-lock.json
	npm ci --silent --ignore-scripts --prefix examples/wasi

## The component as JavaScript, in examples/wasi/transpiled.
transpiled: component $(JCO)
	npm run --silent --prefix examples/wasi transpile

tools:: $(JCO)
	tools/scripts/require clang >/dev/null

## The warehouse must go on building for WASM, with none of its features.
lint::
	tools/scripts/with-wasm-target cargo clippy --locked --quiet -p txnstore --no-default-features \
		--target wasm32-unknown-unknown -- -D warnings

dist:: component

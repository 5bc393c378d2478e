# The WASI component.

.PHONY: component transpiled

COMPONENT_PROFILE := --config 'profile.wasi.inherits="release"' --config 'profile.wasi.lto=true' \
	--config 'profile.wasi.codegen-units=1' --config 'profile.wasi.opt-level="s"' \
	--config 'profile.wasi.strip=true' --profile wasi
JCO := examples/wasi/node_modules/.package-lock.json

## Builds dist/txnstore.wasm. Zstandard is written in C, which takes clang.
component:
	tools/scripts/require clang >/dev/null
	tools/scripts/with-wasm-target sh -c 'cargo "$$@" && mkdir -p target && \
		cp "$${CARGO_TARGET_DIR:-target}/wasm32-unknown-unknown/wasi/txnstore_component.wasm" target/' - \
		build --locked --quiet -p txnstore-component --target wasm32-unknown-unknown $(COMPONENT_PROFILE)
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

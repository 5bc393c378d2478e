# The Node package, `txnstore`, and the browser package, `txnstore-wasm`.

BROWSER_PACKAGE := bindings-wasm/browser
# Each module is built for size, in a profile of its own so that no native build is affected.
wasm_profile = --profile $(1) \
	$(foreach setting,inherits=\"release\" opt-level=\"$(2)\" lto=true codegen-units=1 panic=\"abort\",--config profile.$(1).$(setting))
build_module = tools/scripts/with-wasm-target sh -c 'cargo "$$@" && mkdir -p target && \
		cp "$${CARGO_TARGET_DIR:-target}/wasm32-unknown-unknown/$(2)/$(subst -,_,$(1)).wasm" target/' - \
	build --locked --quiet -p $(1) --target wasm32-unknown-unknown $(call wasm_profile,$(2),$(3))

.PHONY: js-packages node-package browser-module rows-module browser-package js-tarballs test-javascript browser-example

js-packages: node-package browser-package
	tools/scripts/require chromium >/dev/null
	tools/scripts/require firefox >/dev/null

node-package: node_modules/.installed
	node bindings-node/build.mjs --profile $(PROFILE)

browser-module:
	$(call build_module,txnstore-browser,browser,z)

## Zstandard is written in C, which takes clang.
rows-module:
	tools/scripts/require clang >/dev/null
	$(call build_module,txnstore-browser-rows,rows,s)

browser-package: node_modules/.installed browser-module rows-module
	rm -rf $(BROWSER_PACKAGE)/lib
	cargo run --locked --quiet -p xtask -- browser target/txnstore_browser.wasm target/txnstore_browser_rows.wasm $(BROWSER_PACKAGE)/lib
	node $(BROWSER_PACKAGE)/bundle.mjs

js-tarballs: js-packages
	mkdir -p dist
	npm pack --silent --ignore-scripts --pack-destination dist . ./$(BROWSER_PACKAGE)

# Without its scripts, since `prepare` builds the Node package.
node_modules/.installed: package-lock.json
	npm ci --silent --ignore-scripts
	touch $@

test-javascript: js-tarballs
	PYTHON=$(BIN)/python node --test --test-reporter=dot --test-concurrency=2 --test-timeout=300000 tests/javascript/*.test.mjs

tools:: node_modules/.installed
	tools/scripts/require chromium >/dev/null
	tools/scripts/require firefox >/dev/null

lint:: node_modules/.installed
	npx --no -- biome ci --error-on-warnings
	npx --no -- tsc --project bindings-node --noEmit
	npx --no -- tsc --project $(BROWSER_PACKAGE) --noEmit

soak:: js-packages
	node --test tests/javascript/*.soak.mjs
	TXNSTORE_SOAK=1 node --test tests/javascript/browser_life.test.mjs

dist:: js-tarballs

## Serves the checkout on loopback, for the page in examples/browser.
browser-example: browser-package
	@echo "Open http://127.0.0.1:8000/examples/browser/ in two tabs"
	$(PYTHON) -m http.server --bind 127.0.0.1 8000

# The Node package, `txnstore`, and the browser package, `txnstore-wasm`.

BROWSER_PACKAGE := bindings-wasm/browser
.PHONY: js-packages node-package browser-module rows-module browser-package js-tarballs test-javascript browser-example

js-packages: node-package browser-package
	tools/scripts/require chromium >/dev/null
	tools/scripts/require firefox >/dev/null

node-package: node_modules/.installed
	node bindings-node/build.mjs --profile $(PROFILE)

browser-module:
	tools/scripts/build-wasm txnstore-browser

rows-module:
	tools/scripts/build-wasm txnstore-browser-rows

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
	PYTHON=$(BIN)/python node --test --test-reporter=dot --test-concurrency=2 --test-timeout=600000 tests/javascript/*.test.mjs

tools:: node_modules/.installed
	tools/scripts/require chromium >/dev/null
	tools/scripts/require firefox >/dev/null

lint:: node_modules/.installed
	npx --no -- biome ci --error-on-warnings
	npx --no -- tsc --project bindings-node --noEmit
	npx --no -- tsc --project $(BROWSER_PACKAGE) --noEmit

soak:: js-packages
	node --test tests/javascript/*.soak.mjs
	TXNSTORE_SOAK=1 PYTHON=$(BIN)/python node --test tests/javascript/browser*.test.mjs

dist:: js-tarballs

## Serves the checkout on loopback, for the page in examples/browser.
browser-example: browser-package
	@echo "Open http://127.0.0.1:8000/examples/browser/ in two tabs"
	$(PYTHON) -m http.server --bind 127.0.0.1 8000

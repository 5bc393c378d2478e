# The command and its HTTP server. Their tests are among pytest's, and run the wheel's command.

dist::
	cargo build --locked --release -p txnstore-server
	mkdir -p dist
	cp target/release/txnstore dist/

## Tries Gravitino's Java client, which GRAVITINO_CLASS_PATH must hold, against the server.
.PHONY: gravitino-java
gravitino-java: install
	$(BIN)/python tests/gravitino/java_client.py "$(or $(GRAVITINO_CLASS_PATH),$(error set GRAVITINO_CLASS_PATH))"

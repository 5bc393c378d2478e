# The simulator, the bugs that it must catch, and the fuzz targets. `cargo test` has a short run of the first and last.

.PHONY: simulate plant fuzz

FIRST_SEED ?= 0
SEEDS ?= 10000
SEEDS_PER_BUG ?= 1000
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard fuzz/targets/*.rs)))
FUZZ_OPTIONS ?=
CARGO_FUZZ ?= target/tools/bin/cargo-fuzz

simulate:
	cargo run --locked --release --quiet -p txnstore-simulator $(FIRST_SEED) $(SEEDS)

plant:
	$(PYTHON) simulator/plant.py --seeds $(SEEDS_PER_BUG)

target/tools/bin/cargo-fuzz:
	cargo install --locked --quiet --debug --root target/tools cargo-fuzz@0.13.2

## The parsers have no unsafe code, and with no sanitizer stable Rust will do.
fuzz: $(CARGO_FUZZ)
	set -e; for target in $(FUZZ_TARGETS); do \
		mkdir -p fuzz/corpus/$$target; \
		case $$target in \
			requests) cp tests/scenarios/*/*.scenario fuzz/corpus/requests ;; \
			*) split -l 1 fuzz/seeds/$$target.txt fuzz/corpus/$$target/seed- ;; \
		esac; \
		$(CARGO_FUZZ) run --sanitizer none --debug-assertions $(FUZZ_OPTIONS) $$target -- \
			-max_total_time=$(FUZZ_SECONDS) -timeout=20 -verbosity=0 -print_final_stats=1; \
	done

lint::
	$(PYTHON) simulator/plant.py --check
	rustfmt --edition 2024 --check fuzz/targets/*.rs

soak:: simulate plant fuzz

# The simulator, the bugs that it must catch, mutants of the rules, and the fuzz targets.
# `cargo test` has a short run of the first and the last.

.PHONY: simulate plant mutants fuzz

FIRST_SEED ?= 0
SEEDS ?= 10000
SEEDS_PER_BUG ?= 1000
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard tests/fuzz/targets/*.rs)))

simulate:
	cargo run --locked --release --quiet -p txnstore-simulator $(FIRST_SEED) $(SEEDS)

plant:
	$(PYTHON) tests/simulator/plant.py --seeds $(SEEDS_PER_BUG)

cargo-fuzz.version := 0.13.2
cargo-mutants.version := 27.1.0

# Or make would take a tool for an intermediate file, and delete it after each run.
.PRECIOUS: target/tools/bin/cargo-%
target/tools/bin/cargo-%:
	cargo install --locked --quiet --debug --root target/tools $(@F)@$($(@F).version)

## Changes one operator or result at a time in the rules that .cargo/mutants.toml names. A test must fail each time.
## The scenarios are quick, so the models get only the mutants that those miss. Status 3 is for mutants that hang.
mutants: target/tools/bin/cargo-mutants
	-$< mutants --package txnstore-core --output target -C --test=scenarios
	$< mutants --package txnstore-core --output target --iterate -C --test=scenarios -C --test=commits -C --test=lock_model -C --test=foreign_statistics_model \
		|| { test $$? = 3 && test ! -s target/mutants.out/missed.txt; }

fuzz: $(FUZZ_TARGETS:%=fuzz-%)

# Optimising the whole server with libFuzzer's counters in it takes longer than the run.
fuzz-thrift: FUZZ_OPTIONS := --dev --features thrift

# The parsers have no unsafe code, and with no sanitizer stable Rust will do.
fuzz-%: target/tools/bin/cargo-fuzz
	mkdir -p tests/fuzz/corpus/$*
	$(if $(filter requests,$*),cp tests/scenarios/*/*.scenario tests/fuzz/corpus/$*,split -l 1 tests/fuzz/seeds/$*.txt tests/fuzz/corpus/$*/seed-)
	$< run --fuzz-dir tests/fuzz --sanitizer none --debug-assertions --codegen-units 16 $(or $(FUZZ_OPTIONS),--release) $* -- \
		-max_total_time=$(FUZZ_SECONDS) -timeout=20 -verbosity=0 -print_final_stats=1

lint::
	$(PYTHON) tests/simulator/plant.py --check
	rustfmt --edition 2024 --check tests/fuzz/targets/*.rs

soak:: simulate plant mutants fuzz

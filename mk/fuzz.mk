# The fuzz targets.
.PHONY: fuzz lint-fuzz
lint: lint-fuzz

FUZZ_SECONDS ?= 120
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard fuzz/fuzz_targets/*.rs)))
CARGO_FUZZ := $(CURDIR)/build/cargo-fuzz/bin/cargo-fuzz

# A check links nothing, so CUSTOM_LIBFUZZER_PATH only stops the build script from compiling libFuzzer.
lint-fuzz:
	cargo fmt --check --manifest-path fuzz/Cargo.toml
	CUSTOM_LIBFUZZER_PATH=$(CURDIR)/build/libunused.a cargo clippy --quiet --release --manifest-path fuzz/Cargo.toml \
		--target-dir build/bench-rust -- -D warnings

$(CARGO_FUZZ):
	cargo install --locked --debug --root build/cargo-fuzz cargo-fuzz@0.13.2

# The parsers are safe Rust, so they need overflow checks and assertions but no sanitizer.
fuzz: $(CARGO_FUZZ) ## Run each of FUZZ_TARGETS for FUZZ_SECONDS
	for target in $(FUZZ_TARGETS); do \
		work=$(CURDIR)/build/fuzz/$$target; mkdir -p $$work/corpus $$work/tmp; \
		TMPDIR=$$work/tmp RUSTUP_TOOLCHAIN=nightly $(CARGO_FUZZ) run --sanitizer none --codegen-units 16 \
			--target-dir target/fuzz $$target $$work/corpus $$(ls -d fuzz/seeds/$$target 2>/dev/null) -- \
			-max_total_time=$(FUZZ_SECONDS) -artifact_prefix=$$work/ -verbosity=0 -print_final_stats=1; \
	done

# The Rust workspace: its linters, tests and benchmark.
.PHONY: lint-rust lint-bench-rust test-rust bench-rust

lint: lint-rust lint-bench-rust
test: test-rust
bench-parts: bench-rust

BENCH_RUST := --release --manifest-path bench/rust/Cargo.toml --target-dir build/bench-rust

lint-rust: $(VENV)/ready
	cargo fmt --all --check
	PYO3_PYTHON=$(PYTHON) cargo clippy --locked --release --workspace --all-features --all-targets -- -D warnings

# Every unit test, integration test and doctest. One invocation builds one set of dependencies for all crates.
test-rust: $(VENV)/ready
	PYO3_PYTHON=$(PYTHON) cargo test --quiet --no-fail-fast --locked --release --workspace --all-features

lint-bench-rust:
	cargo fmt --check --manifest-path bench/rust/Cargo.toml
	cargo clippy $(BENCH_RUST) -- -D warnings

bench-rust:
	mkdir -p build/bench
	cargo run $(BENCH_RUST) > build/bench/rust.jsonl

# The checks behind "never a duplicate". The simulator's quick set, the forks and the properties are
# among the core's own tests.
.PHONY: simulate loom mutants lint-simulation test-mutants

SEEDS ?= 0..1000000

lint: lint-simulation
test: loom test-mutants

lint-simulation:
	rustfmt --check --edition 2024 core/src/sim/*.rs
	python3 tests/layers/check_imports.py

simulate: ## Run the simulator on SEEDS: a range, or one seed to print step by step
	SEEDS=$(SEEDS) cargo test --locked --release -p rimeid --lib every_promise -- --nocapture

loom: ## Check the interleavings of the atomic code
	RUSTFLAGS="--cfg rimeid_loom" cargo test --locked --release --target-dir target/loom -p rimeid --lib \
		--config profile.release.opt-level=1 --config 'profile.release.package."*".opt-level=1' \
		models:: -- --nocapture --test-threads 1

mutants: ## Remove each safeguard from a copy of the source, and print which test fails
	python3 tests/mutants/run.py

test-mutants:
	python3 tests/mutants/run.py --check

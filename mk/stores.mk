# The stores on real servers: the behaviour suite, durability, TLS, inspection and contention.
.PHONY: lint-stores test-stores bench-stores
lint: lint-stores
test: test-stores
bench-parts: bench-stores

# The selection is that of lint-rust, so that the checked dependencies are reused.
lint-stores: $(VENV)/ready
	PYO3_PYTHON=$(PYTHON) cargo clippy --locked --release --workspace --all-features --test behaviour -- -D warnings

# Its package has the same file names as Redis's, so it has a prefix of its own.
build/valkey/ready:
	micromamba create --quiet --yes --prefix $(CURDIR)/build/valkey --override-channels --channel conda-forge valkey-server
	touch $@

test-stores: setup $(VENV)/rimeid build/newer-servers/ready build/valkey/ready
	$(PYTHON) -m pytest tests/stores

bench-stores: setup $(VENV)/rimeid
	mkdir -p build/bench
	PYTHONPATH=tests $(PYTHON) bench/stores/run.py > build/bench/stores.jsonl

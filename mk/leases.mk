# Leases on real servers: tests and benchmark.
.PHONY: test-leases bench-leases
test: test-leases
bench-parts: bench-leases

test-leases: setup $(VENV)/rimeid build/zookeeper/sound/ready
	$(PYTHON) -m pytest tests/leases

bench-leases: setup $(VENV)/rimeid
	mkdir -p build/bench
	PYTHONPATH=tests $(PYTHON) bench/leases/run.py > build/bench/leases.jsonl

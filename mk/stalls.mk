# Runs the tests that depend on leases and timeouts with injected two-second stalls. See tests/harness/timing.py.
.PHONY: test-stalls lint-stalls
lint: lint-stalls

STALL ?= machine
STALL_TESTS ?= tests/leases tests/sequences tests/promises tests/upgrade

build/stalls/stall_fsync.so: tests/harness/stall_fsync.c
	mkdir -p $(@D)
	$(DRIVER_CC) -shared -fPIC $< -o $@

lint-stalls: build/stalls/stall_fsync.so

# One test counts context switches, which SIGSTOP itself causes.
test-stalls: ## Run the timing-dependent tests with stalls of STALL=machine or STALL=fsync
test-stalls: setup drivers build/newer-servers/ready build/zookeeper/sound/ready \
		build/release-0.1.0/driver build/stalls/stall_fsync.so
	directory=$$(mktemp -d); trap 'rm -r $$directory' EXIT; \
	chmod 755 $$directory; install build/stalls/stall_fsync.so $$directory; \
	$(AS_ROOT) env LD_PRELOAD=$$directory/stall_fsync.so STALL_FSYNC_FILE=$$directory/stalled PYTHONPATH=tests \
		$(PYTHON) -B -m pytest -p no:cacheprovider -p harness.stalls --stall=$(STALL) $(STALL_TESTS) \
		--deselect tests/promises/test_idle.py::test_an_idle_process_does_not_wake

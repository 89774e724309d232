# The quick loop: every linter, every Rust test, and the tests of the Python, C and command packages that
# need neither a server nor an installation. `make test` adds the rest.
.PHONY: check-packages
# The two jobs have no other prerequisite in common.
check: setup $(VENV)/ready
	printf '%s\n' test-rust 'lint test-mutants check-packages' | xargs -P 2 -L 1 $(MAKE) --no-print-directory

check-packages: setup $(VENV)/rimeid dist-c dist-cli c-test-hooks
	printf '%s\n' tests/python 'tests/c tests/cli tests/docs/test_manual.py' | xargs -P 2 -L 1 $(PYTHON) -m pytest --quick

# Properties of all packages, and installation with cargo.
.PHONY: test-packages
test: test-packages

test-packages: setup dist $(VENV)/ready
	$(PYTHON) -m pytest tests/packages

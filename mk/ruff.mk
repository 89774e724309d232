# The linter and formatter for all Python code in the repository.
.PHONY: lint-ruff
lint: lint-ruff

lint-ruff: $(VENV)/ready
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .

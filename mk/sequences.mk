# Sequences and order numbers on real servers.
.PHONY: test-sequences
test: test-sequences

test-sequences: setup $(VENV)/rimeid build/newer-servers/ready
	$(PYTHON) -m pytest tests/sequences

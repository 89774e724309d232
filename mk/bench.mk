# Each part adds itself to bench-parts and writes build/bench/PART.jsonl.
.PHONY: bench-parts bench-publish lint-bench

bench: bench-parts
	@python3 bench/report.py

bench-publish: ## Write the last benchmark results to the manual
	python3 bench/report.py --publish

lint: lint-bench
lint-bench: $(VENV)/ready
	$(VENV)/bin/mypy --strict bench/report.py

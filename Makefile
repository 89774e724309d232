# `make help` lists the targets. Each target installs what it needs, and each part has its rules in mk/.
SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DELETE_ON_ERROR:
.NOTPARALLEL:

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
VENV := $(CURDIR)/build/venv
PYTHON := $(VENV)/bin/python

.PHONY: dist check test lint bench clean help
dist: ## Build every package, in dist/ (the default)
check: ## Run the formatters, the linters and the quick tests that need no server
test: lint ## Run every linter and test, and install the servers if they are missing
lint: ## Run every formatter and linter
bench: ## Run the benchmarks

clean: ## Delete everything that was built
	rm -rf build dist target

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | expand -t 16
	@echo; echo 'To run one part:'
	@for group in dist install lint test bench; do \
		sed -n "s/^\($$group-[a-z-]*\):.*/\1/p" $(MAKEFILE_LIST) | sort -u | xargs | fmt -w 100 | sed 's/^/  /'; \
	done

include $(sort $(wildcard mk/*.mk))

$(VENV)/ready: $(wildcard requirements/*.txt)
	python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --upgrade $(addprefix -r ,$^)
	touch $@

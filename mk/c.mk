# The C and C++ package, and its tests and benchmark.
.PHONY: dist-c install install-c header c-test-hooks lint-c test-c bench-c
dist: dist-c
install: install-c
lint: lint-c
test: test-c
bench-parts: bench-c

C_ARCHIVE := $(or $(CARGO_TARGET_DIR),target)/release/librimeid_c.a
C_WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Werror
CBINDGEN := build/cbindgen/bin/cbindgen
CBINDGEN_ARGS := --quiet --config ffi-c/cbindgen.toml ffi-c/src/lib.rs

dist-c:
	cargo build --release --locked -p rimeid-c
	$(MAKE) --no-print-directory dist/lib/librimeid.a

dist/lib/librimeid.a: $(C_ARCHIVE) $(wildcard ffi-c/package/* include/*)
	ffi-c/package/build.sh $(C_ARCHIVE) $(VERSION) dist

install-c: dist-c
	mkdir -p "$(DESTDIR)$(PREFIX)"
	cp -RP --remove-destination dist/include dist/lib "$(DESTDIR)$(PREFIX)"

$(CBINDGEN):
	cargo install --quiet --debug --locked --root build/cbindgen cbindgen@0.29.4

header: $(CBINDGEN)
	$(CBINDGEN) $(CBINDGEN_ARGS) --output include/rimeid.h

lint-c: $(CBINDGEN)
	$(CBINDGEN) $(CBINDGEN_ARGS) | diff -u include/rimeid.h - || { echo 'rimeid.h is stale: run make header'; false; }
	$(CC) -std=c99 $(C_WARNINGS) -Wconversion -fsyntax-only include/rimeid.h
	$(CXX) -std=c++23 $(C_WARNINGS) -Wconversion -fsyntax-only include/rimeid.hpp
	$(CC) -std=c23 $(C_WARNINGS) -Iinclude -fsyntax-only bench/c/*.c

# The dev profile keeps this build apart from the shipped one.
c-test-hooks:
	cargo build --locked -p rimeid-c --no-default-features --features test-hooks
	ffi-c/package/build.sh $(subst /release/,/debug/,$(C_ARCHIVE)) $(VERSION) build/c-test-hooks rimeid_panic_for_test

test-c: setup dist-c dist-cli c-test-hooks $(VENV)/ready
	$(PYTHON) -m pytest tests/c

bench-c: dist-c
	mkdir -p build/bench
	$(CC) -std=c23 -O2 $(C_WARNINGS) -Idist/include bench/c/*.c -o build/bench/c \
		-Ldist/lib -lrimeid -pthread -Wl,-rpath,$(CURDIR)/dist/lib
	dir=$$(mktemp -d -p build); trap 'rm -r $$dir' EXIT; build/bench/c $(CURDIR)/$$dir > build/bench/c.jsonl

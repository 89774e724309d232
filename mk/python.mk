# The wheel, and its checks and benchmark.
.PHONY: dist-python lint-python test-python bench-python
dist: dist-python
lint: lint-python
test: test-python
check-packages: build/python-test-hooks/ready
bench-parts: bench-python

WHEEL_SOURCES := Cargo.toml Cargo.lock pyproject.toml \
	$(shell find core/Cargo.toml core/src cli/Cargo.toml cli/src py -type f -not -name '*.pyc')

build/wheel/ready: $(WHEEL_SOURCES) | $(VENV)/ready
	rm -rf build/wheel
	$(VENV)/bin/maturin build --quiet --release --interpreter $(PYTHON) --out build/wheel
	touch $@

$(VENV)/rimeid: build/wheel/ready $(VENV)/ready
	$(PYTHON) -m pip install --quiet --no-index --force-reinstall build/wheel/rimeid-*.whl
	touch $@

# A copy of the package whose native module has the test hooks.
build/python-test-hooks/ready: $(WHEEL_SOURCES) | $(VENV)/ready
	rm -rf $(@D)
	$(VENV)/bin/maturin build --quiet --release --interpreter $(PYTHON) --out $(@D) --features test-hooks
	$(PYTHON) -m zipfile --extract $(@D)/rimeid-*.whl $(@D)
	touch $@

dist-python: build/wheel/ready
	mkdir -p dist
	rm -f dist/rimeid-*.whl
	cp build/wheel/rimeid-*.whl dist/

lint-python: $(VENV)/rimeid
	$(PYTHON) -m mypy --strict py/python/rimeid
	$(PYTHON) -m mypy.stubtest --concise --mypy-config-file pyproject.toml rimeid

build/python-free-threaded/bin/python:
	micromamba create --quiet --yes --prefix $(CURDIR)/build/python-free-threaded \
		--override-channels --channel conda-forge 'python>=3.14' 'python_abi=*=*_cp31*t'

test-python: $(VENV)/rimeid build/python-test-hooks/ready build/python-free-threaded/bin/python
	$(PYTHON) -m pytest tests/python

$(VENV)/python-peers: bench/python/requirements.txt $(VENV)/ready
	$(PYTHON) -m pip install --quiet -r $<
	touch $@

bench-python: $(VENV)/rimeid $(VENV)/python-peers
	mkdir -p build/bench
	$(PYTHON) bench/python/run.py > build/bench/python.jsonl

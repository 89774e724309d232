NODE_MODULE := node/lib/rimeid.node
NODE_TOOLS := node_modules/.package-lock.json
NODE_PEERS := bench/node/node_modules/.package-lock.json

.PHONY: node-module node-test-hooks dist-node lint-node test-node bench-node clean-node
dist: dist-node
lint: lint-node
test: test-node
bench-parts: bench-node
clean: clean-node

$(NODE_TOOLS): package-lock.json
	npm ci --ignore-scripts --loglevel=error

$(NODE_PEERS): bench/node/package-lock.json
	npm ci --prefix bench/node --ignore-scripts --loglevel=error

# After this, `require` of the checkout's own directory loads the package.
node-module:
	node node/build.js

# A copy of the package whose native module has the test hooks.
node-test-hooks:
	rm -rf build/node-test-hooks
	mkdir -p build/node-test-hooks
	cp node/lib/*.js build/node-test-hooks/
	node node/build.js build/node-test-hooks --features=test-hooks

dist-node:
	mkdir -p dist
	npm pack --pack-destination dist --loglevel=error

lint-node: $(NODE_TOOLS)
	npm run --silent lint

test-node: setup node-test-hooks dist-node $(NODE_TOOLS) $(VENV)/ready
	node --test --test-reporter=spec tests/node/*.test.js
	$(PYTHON) -m pytest tests/node

bench-node: node-module $(NODE_PEERS)
	node bench/node/run.js

clean-node:
	rm -rf node_modules bench/node/node_modules $(NODE_MODULE)

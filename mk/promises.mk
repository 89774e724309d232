# The promises, tested across languages and processes.
.PHONY: drivers c-driver lint-promises test-promises
lint: lint-promises
test: test-promises

DRIVERS := build/drivers
DRIVER_CC = $(CC) -std=c23 -O2 $(C_WARNINGS)
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo env "PATH=$$PATH")

# Each driver uses its language's package from dist/, as an application would.
drivers: $(VENV)/rimeid dist-cli c-driver dist-node dist-jvm
	rm -rf $(DRIVERS)/java $(DRIVERS)/node
	mkdir -p $(DRIVERS)/java $(DRIVERS)/node/node_modules/rimeid
	$(DRIVER_CC) -shared -fPIC tests/promises/stop_at_call.c -ldl -o $(DRIVERS)/stop_at_call.so
	$(DRIVER_CC) -shared -fPIC tests/promises/system_faults.c -ldl -o $(DRIVERS)/system_faults.so
	cp $(JVM_JAR) $(DRIVERS)/java/rimeid.jar
	$(JAVAC) -cp $(JVM_JAR) -d $(DRIVERS)/java tests/drivers/Driver.java
	tar -xzf dist/rimeid-$(VERSION).tgz --strip-components=1 -C $(DRIVERS)/node/node_modules/rimeid
	cp tests/drivers/driver.js $(DRIVERS)/node

c-driver: dist-c
	mkdir -p $(DRIVERS)
	$(DRIVER_CC) -Idist/include tests/drivers/driver.c dist/lib/librimeid.a -pthread -ldl -lm -o $(DRIVERS)/c

# The compilers are the linters.
lint-promises: drivers

# test_machine.py changes user and mounts file systems, which only root may do.
test-promises: setup drivers
	$(PYTHON) -m pytest tests/promises --ignore tests/promises/test_machine.py
	$(AS_ROOT) $(PYTHON) -B -m pytest -p no:cacheprovider tests/promises/test_machine.py

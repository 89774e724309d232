# Processes of this checkout beside processes of release 0.1.0.
.PHONY: test-upgrade
test: test-upgrade

# The Rust sources and the C driver of commit 8516e9f, from `git archive`, so that a shallow clone can run the tests.
OLD_SOURCES := tests/upgrade/release-0.1.0.tar.xz
OLD_BUILD := build/release-0.1.0

# The C driver of 0.1.0, unoptimised, with only the file and ZooKeeper stores. Its sources are then deleted.
$(OLD_BUILD)/driver:
	rm -rf $(@D)
	mkdir -p $(@D)/source
	tar -xJf $(OLD_SOURCES) -C $(@D)/source
	cd $(@D)/source && RUSTFLAGS=--cap-lints=allow cargo build --quiet --locked --target-dir target -p rimeid-c \
		--no-default-features --features rimeid/zookeeper --config profile.dev.debug=false \
		--config profile.dev.debug-assertions=false --config profile.dev.incremental=false
	$(CC) -O2 -s -I$(@D)/source/include $(@D)/source/tests/drivers/driver.c \
		$(@D)/source/target/debug/librimeid_c.a -pthread -ldl -lm -o $@
	rm -rf $(@D)/source

test-upgrade: setup $(VENV)/ready c-driver $(OLD_BUILD)/driver
	$(PYTHON) -m pytest tests/upgrade

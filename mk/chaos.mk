# Fault injection on real servers.
.PHONY: lint-chaos test-chaos chaos zookeeper-loss
lint: lint-chaos
test: test-chaos

# An ensemble of Debian's ZooKeeper can lose writes when nodes are killed, so the fault run uses this release.
ZOOKEEPER_SOUND := 3.9.7

build/zookeeper/%/ready: tests/chaos/pom.xml
	rm -rf $(@D)
	$(MVN_HERE) -f $< $(MVN_DEPENDENCY):copy-dependencies -Dzookeeper.release=$* -DoutputDirectory=$(CURDIR)/$(@D)
	touch $@

build/zookeeper/sound/ready: build/zookeeper/$(ZOOKEEPER_SOUND)/ready mk/chaos.mk
	rm -rf $(@D)
	cp -R $(<D) $(@D)

build/zookeeper/at_epoch.so: tests/chaos/at_epoch.c
	mkdir -p $(@D)
	$(DRIVER_CC) -shared -fPIC $< -o $@

lint-chaos: build/zookeeper/at_epoch.so

test-chaos: setup drivers build/zookeeper/sound/ready
	$(PYTHON) -m pytest tests/chaos

# For example: make chaos CHAOS='--seed 7 --seconds 300 --ids 1000000000 --width 32'
chaos: setup drivers build/zookeeper/sound/ready build/zookeeper/at_epoch.so ## Inject faults into a fleet on real servers
	PYTHONPATH=tests $(PYTHON) -m chaos $(CHAOS)

# For example: make zookeeper-loss RELEASES='3.8.4 3.9.2' LOSS=--kill-follower
RELEASES := debian $(ZOOKEEPER_SOUND)
zookeeper-loss: ## Reproduce the lost writes of some ZooKeeper releases
zookeeper-loss: setup $(VENV)/rimeid build/zookeeper/at_epoch.so \
		$(patsubst %,build/zookeeper/%/ready,$(filter-out debian,$(RELEASES)))
	PYTHONPATH=tests $(PYTHON) -m chaos.lost_write $(LOSS) $(RELEASES)

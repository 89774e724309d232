# The servers and tools that tests need.
DEBIAN_PACKAGES := zookeeper redis-server mariadb-server postgresql pgbouncer etcd-server faketime \
	openssl pkg-config cmake
CONSUL_PREFIX := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/rimeid/consul

.PHONY: setup

setup: ## Install the servers and tools that are missing
	@missing=$$(for package in $(DEBIAN_PACKAGES); do \
		[ "$$(dpkg-query -W -f '$${db:Status-Status}' $$package 2>/dev/null)" = installed ] || echo $$package; \
	done | xargs); \
	if [ -n "$$missing" ]; then \
		root=$$([ $$(id -u) = 0 ] || echo sudo); \
		$$root apt-get update -qq && \
		$$root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $$missing || { \
			echo "The tests need these Debian packages, and apt-get could not install them: $$missing" >&2; exit 1; }; \
	fi
	@PATH="$(CONSUL_PREFIX)/bin:$$PATH" command -v consul >/dev/null || \
		micromamba create -y -q -p "$(CONSUL_PREFIX)" -c conda-forge consul || { \
			echo "The tests need Consul: put consul on PATH, or install micromamba so that it can be fetched." >&2; exit 1; }

# Debian has MariaDB but not MySQL, and a Redis from before WAITAOF.
build/newer-servers/ready:
	micromamba create --quiet --yes --prefix $(CURDIR)/build/newer-servers \
		--override-channels --channel conda-forge 'mysql-server>=8' 'redis-server>=7.2'
	touch $@

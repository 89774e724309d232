# Type-checks the workspace for the systems that no test runs on.
#
# It uses conda-forge's Rust, so rustup's targets are not needed. That Rust is older than the workspace's
# rust-version, and PORTABLE_FEATURES enables what the workspace uses and was stabilised later.
PORTABLE_VERSION := 1.96
PORTABLE_FEATURES := int_format_into
PORTABLE_RUST := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/rimeid/rust-$(PORTABLE_VERSION)
PREBUILT_STD_TARGETS := aarch64-apple-darwin x86_64-pc-windows-msvc
SOURCE_STD_TARGETS := aarch64-unknown-linux-gnu

# ring's build script needs each target's C compiler. A check links nothing, so cargo is told to skip it.
RING = $(shell sed -n '/^name = "ring"/{n;s/[^0-9.]//g;s/\./_/g;s/.*/ring_core_&_/p}' Cargo.lock)
check_targets = PATH="$(PORTABLE_RUST)/bin:$$PATH" RUSTC_BOOTSTRAP=1 PYO3_NO_PYTHON=1 PYO3_CROSS_PYTHON_VERSION=3.15 \
	cargo check --quiet --locked --ignore-rust-version --workspace --exclude rimeid-store-tests \
	--target-dir target/portable --config 'target.x86_64-unknown-linux-gnu.linker="cc"' \
	--config 'build.rustflags=["-Dwarnings", "-Aunused-features", "-Zcrate-attr=feature($(PORTABLE_FEATURES))"]' \
	$(foreach target,$(1),--target $(target) --config 'target.$(target).$(RING).rustc-link-lib=[]')

.PHONY: lint-portable
lint: lint-portable

$(PORTABLE_RUST)/ready:
	rm -rf $(@D)
	micromamba create -y -q -p $(@D) --override-channels -c conda-forge \
		$(addsuffix =$(PORTABLE_VERSION),rust rust-src $(addprefix rust-std-,$(PREBUILT_STD_TARGETS)))
	touch $@

lint-portable: $(PORTABLE_RUST)/ready
	$(call check_targets,$(PREBUILT_STD_TARGETS))
	$(call check_targets,$(SOURCE_STD_TARGETS)) -Zbuild-std

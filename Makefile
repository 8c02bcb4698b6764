# SPDX-License-Identifier: GPL-2.0
# kbuild reads Kbuild, never this file.

KDIR ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local
KERNELS ?= 6.1
ALL_KERNELS := 5.10 6.1 6.12 new debug arm64 arm64-64k ppc64le

MAKEFLAGS += --no-print-directory

# CMD is shell text, so make must never expand it.
unexport CMD
demo: export DEMO_COMMAND := $(value CMD)

.PHONY: all module user install demo test test-all lint deps clean help

all: module user ## build vmpin.ko for the running kernel (or KDIR=), and user/vmpin

module: ## build vmpin.ko only
	$(if $(wildcard $(KDIR)/Makefile),,$(error no kernel headers in $(KDIR): \
		install linux-headers-$(shell uname -r), or set KDIR))
	$(if $(word 2,$(CURDIR)),$(error kbuild cannot work in a path with spaces: move the checkout))
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

user: ## build user/vmpin only; needs no kernel headers
	$(MAKE) -C user

install: all ## install both; honours DESTDIR and PREFIX
	$(MAKE) -C $(KDIR) M=$(CURDIR) INSTALL_MOD_PATH="$(DESTDIR)" modules_install
	install -D -m 755 user/vmpin "$(DESTDIR)$(PREFIX)/bin/vmpin"
	$(if $(DESTDIR),,depmod $$(modinfo -F vermagic vmpin.ko | cut -d ' ' -f 1))

demo: ## explain a failing MPI job in a guest, or run CMD='...' there under vmpin
	@selftests/deps build guest
	@selftests/guest/demo -k $(firstword $(KERNELS)) -- "$$DEMO_COMMAND"

test: deps ## lint, and run the tests on 6.1 (or KERNELS='6.1 6.12')
	@selftests/guest/check -l $(addprefix -k ,$(KERNELS))

test-all: deps ## the same with the slow tests, on every supported kernel and CPU
	@selftests/deps ports
	@selftests/guest/check -l -s $(addprefix -k ,$(ALL_KERNELS))

lint: deps ## checkpatch, clang-tidy, shellcheck and sparse
	@selftests/lint

deps: ## install the Debian packages that are missing
	@selftests/deps

clean: ## remove what was built; downloaded kernels stay in ~/.cache/vmpin-lab
	$(MAKE) -C user clean
	$(MAKE) -C selftests clean
	rm -rf $(addprefix build-,$(ALL_KERNELS) lint)
	$(if $(wildcard $(KDIR)/Makefile),$(MAKE) -C $(KDIR) M="$(CURDIR)" clean)

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-9s %s\n", $$1, $$2 }' Makefile

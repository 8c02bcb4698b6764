# SPDX-License-Identifier: GPL-2.0
# kbuild reads Kbuild, never this file.

KDIR ?= /lib/modules/$(shell uname -r)/build
PREFIX ?= /usr/local
RST2MAN ?= rst2man
KERNELS ?= 6.1
ALL_KERNELS := debug new 6.12 6.1 ppc64le arm64 arm64-16k 5.10 arm64-64k

MAKEFLAGS += --no-print-directory
# For modinfo and depmod.
export PATH := $(PATH):/usr/sbin:/sbin

BIN = $(DESTDIR)$(PREFIX)/bin
SHARE = $(DESTDIR)$(PREFIX)/share
UNITS = $(DESTDIR)$(PREFIX)/lib/systemd/system
DKMS_SOURCE = $(DESTDIR)/usr/src/vmpin-$(file <VERSION)
# A folder of its own, so that uninstall never takes a copy that DKMS made.
MODULE_FOLDER := extra/vmpin
BUILT_FOR = $(firstword $(shell modinfo -F vermagic vmpin.ko))

# CMD is shell text, so make must never expand it.
unexport CMD
demo: export DEMO_COMMAND := $(value CMD)

.PHONY: all module user static man install install-module install-user install-dkms uninstall deb rpm
.PHONY: demo test test-stacks test-all bench lint deps clean help

all: module user man ## build vmpin.ko for the running kernel (or KDIR=), user/vmpin and vmpin(8)

module: ## build vmpin.ko only
	$(if $(wildcard $(KDIR)/Makefile),,$(error no kernel headers in $(KDIR): \
		install linux-headers-$(shell uname -r), or set KDIR))
	$(if $(word 2,$(CURDIR)),$(error kbuild cannot work in a path with spaces: move the checkout))
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

user: ## build user/vmpin only; needs no kernel headers
	$(MAKE) -C user

static: ## build user/vmpin-static, one file that needs no library
	@selftests/deps build static
	$(MAKE) -C user static

man: Documentation/vmpin.8 ## build vmpin(8) only

Documentation/vmpin.8: Documentation/vmpin.8.rst
	$(if $(shell command -v $(RST2MAN)),,$(error there is no $(RST2MAN): install python3-docutils))
	$(RST2MAN) --halt=warning $< $@

install: install-module install-user ## install all three; honours DESTDIR and PREFIX

install-module: module
	install -D -m 644 -t "$(DESTDIR)/lib/modules/$(BUILT_FOR)/$(MODULE_FOLDER)" vmpin.ko
	$(if $(DESTDIR),,depmod $(BUILT_FOR))

install-user: user man ## install all but the module; with PREFIX=$HOME/.local, without root
	install -D -m 755 -t "$(BIN)" user/vmpin
	install -D -m 644 -t "$(SHARE)/man/man8" Documentation/vmpin.8
	install -D -m 644 -t "$(SHARE)/bash-completion/completions" contrib/bash-completion/vmpin
	install -D -m 755 -t "$(SHARE)/vmpin" contrib/slurm/vmpin-epilog
	install -D -m 644 -t "$(SHARE)/vmpin" contrib/nhc/vmpin.nhc contrib/prometheus/vmpin.rules.yml
	sed 's#/usr/bin/vmpin#$(PREFIX)/bin/vmpin#' contrib/systemd/vmpin-watch.service | \
		install -D -m 644 /dev/stdin "$(UNITS)/vmpin-watch.service"

# For the packages: the module's sources, where DKMS looks for them.
install-dkms:
	find Kbuild VERSION module -type f \( ! -path '*/*' -o -name '*.[ch]' \) ! -path '*/compat/features.h' \
		-exec install -D -m 644 {} "$(DKMS_SOURCE)/{}" \;
	sed 's/#MODULE_VERSION#/$(file <VERSION)/' packaging/dkms.conf >"$(DKMS_SOURCE)/dkms.conf"

uninstall: ## remove what install put there, for every kernel
	rm -f "$(BIN)/vmpin" "$(SHARE)/man/man8/vmpin.8" "$(SHARE)/bash-completion/completions/vmpin"
	rm -rf "$(SHARE)/vmpin" "$(UNITS)/vmpin-watch.service"
	@for kernel in "$(DESTDIR)"/lib/modules/*; do \
		[ -d "$$kernel/$(MODULE_FOLDER)" ] || continue; \
		rm -rv "$$kernel/$(MODULE_FOLDER)" && \
		rmdir --ignore-fail-on-non-empty "$$kernel/$(dir $(MODULE_FOLDER))" \
		$(if $(DESTDIR),,&& depmod "$${kernel##*/}") || exit; \
	done

deb: ## build the Debian packages vmpin and vmpin-dkms into build-packages/
	@selftests/deps build packages
	@packaging/build deb

rpm: ## the same as RPMs
	@! command -v apt-get >/dev/null || selftests/deps build packages
	@packaging/build rpm

demo: ## explain a failing MPI job in a guest, or run CMD='...' there under vmpin
	@selftests/deps build guest
	@selftests/guest/demo -k $(firstword $(KERNELS)) -- "$$DEMO_COMMAND"

test: deps ## lint, and run the tests on 6.1 (or KERNELS='6.1 6.12')
	@selftests/guest/check -l $(addprefix -k ,$(KERNELS))

test-stacks: deps ## run today's MPI libraries and PyTorch, from conda-forge, healthy and failing
	@selftests/guest/check $(addprefix -k ,$(KERNELS)) $(wildcard selftests/stacks/*_test.sh)

test-all: deps ## both, with the slow tests, and every supported kernel and CPU
	@selftests/deps static packages cluster applications browser journal
	@selftests/matrix

bench: deps ## measure each cost beside its peer
	@selftests/deps bench browser applications
	@selftests/bench/run

lint: deps ## checkpatch, clang-tidy, shellcheck and sparse
	@selftests/lint

deps: ## install the Debian packages that are missing
	@selftests/deps

clean: ## remove what was built; downloaded kernels stay in ~/.cache/vmpin-lab
	$(MAKE) -C user clean
	$(MAKE) -C selftests clean
	rm -rf build-own-* $(addprefix build-,$(ALL_KERNELS) oldest packages) Documentation/vmpin.8
	$(if $(wildcard $(KDIR)/Makefile),$(MAKE) -C $(KDIR) M="$(CURDIR)" clean)

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-13s %s\n", $$1, $$2 }' Makefile

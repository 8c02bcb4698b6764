# SPDX-License-Identifier: GPL-2.0
# What it takes to compile and link the program's sources. The unit tests and the linter share it.

PKG_CONFIG ?= pkg-config
PACKAGES := libnl-genl-3.0 libdw libelf smartcols jansson zlib liblzma

# The tests set WERROR. Elsewhere, a newer compiler's warning must not stop the build.
WARNINGS := -Wall -Wextra -Wno-unused-parameter $(if $(WERROR),-Werror)
VMPIN_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -DVMPIN_VERSION='"$(shell cat ../VERSION)"' \
	-I../user -I../module \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(PACKAGES)))
# libiberty follows libc, as it has an obstack of its own that does not fit glibc's header.
VMPIN_LDLIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lunistring -ldl -lpthread -lc -liberty

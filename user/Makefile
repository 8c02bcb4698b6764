# SPDX-License-Identifier: GPL-2.0
# Leaves ./vmpin. With O=DIR everything goes to DIR, so builds with other flags can coexist.

include flags.mk

CFLAGS ?= -O2 -g

BUILD := $(or $(O),build)
PROGRAM := $(if $(O),$(O)/)vmpin
OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(sort $(filter-out main.c static.c,$(wildcard *.c */*.c */*/*.c))))
# In the order in which embed takes them. The scripts become one, which main.js starts.
PAGE := $(addprefix output/html/,page.html page.css words.js dom.js folds.js link.js copy.js \
	diagram.js verdict.js tree.js panel.js map.js addresses.js memory.js main.js)
TEMPLATE := $(BUILD)/output/html/template
OBJECTS += $(TEMPLATE).o
# What static.c replaces.
WRAPPED := getpwnam getpwuid initgroups setlocale nl_langinfo dlopen dlerror
# Only parts of libnl that the program never calls use these, but the linker would warn of them.
UNREACHED := getaddrinfo getprotobyname getprotobynumber

.PHONY: all archive static clean
.DELETE_ON_ERROR:

all: $(PROGRAM)
archive: $(BUILD)/libvmpin.a
static: $(PROGRAM)-static

$(PROGRAM): $(BUILD)/main.o $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(VMPIN_LDLIBS) $(LDLIBS)

$(PROGRAM)-static: $(BUILD)/main.o $(BUILD)/static.o $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -static $(WRAPPED:%=-Wl,--wrap=%) \
		$(UNREACHED:%=-Wl,--defsym=%=abort) -o $@ $^ \
		-L"$$(../packaging/static-smartcols)" \
		$(VMPIN_LDLIBS) $(shell $(PKG_CONFIG) --static --libs $(PACKAGES)) $(LDLIBS)

# Appended, not replaced: files in different folders share names.
$(BUILD)/libvmpin.a: $(OBJECTS)
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/%.o: %.c flags.mk ../VERSION
	@mkdir -p $(@D)
	$(CC) $(VMPIN_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(TEMPLATE).c: output/html/embed $(PAGE)
	@mkdir -p $(@D)
	bash $^ >$@

$(TEMPLATE).o: $(TEMPLATE).c
	$(CC) $(CFLAGS) -c -o $@ $<

clean:
	rm -rf $(BUILD) $(PROGRAM) $(PROGRAM)-static

-include $(BUILD)/main.d $(BUILD)/static.d $(OBJECTS:.o=.d)

# SPDX-License-Identifier: GPL-2.0
# Leaves ./vmpin. With O=DIR everything goes to DIR, so builds with other flags can coexist.

include flags.mk

CFLAGS ?= -O2 -g

BUILD := $(or $(O),build)
PROGRAM := $(if $(O),$(O)/)vmpin
OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(sort $(filter-out main.c,$(wildcard *.c */*.c */*/*.c))))

.PHONY: all archive clean
.DELETE_ON_ERROR:

all: $(PROGRAM)
archive: $(BUILD)/libvmpin.a

$(PROGRAM): $(BUILD)/main.o $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(VMPIN_LDLIBS) $(LDLIBS)

# Appended, not replaced: files in different folders share names.
$(BUILD)/libvmpin.a: $(OBJECTS)
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/%.o: %.c flags.mk ../VERSION
	@mkdir -p $(@D)
	$(CC) $(VMPIN_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD) $(PROGRAM)

-include $(BUILD)/main.d $(OBJECTS:.o=.d)

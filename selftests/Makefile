# SPDX-License-Identifier: GPL-2.0
# Everything is built into build/tree, which has the layout of an installed copy.

export WERROR := 1
include ../user/flags.mk

CFLAGS ?= -O1 -g
MPICC ?= mpicc
KDIR ?= /lib/modules/$(shell uname -r)/build
INSTALL_PATH ?= kselftest_install
TESTS ?= $(patsubst %.c,%,$(wildcard $(foreach kind,unit kernel,$(kind)/*_test.c $(kind)/*_test.sh)))

MAKEFLAGS += --no-print-directory --no-builtin-rules

TREE := build/tree
OBJ := build/obj
HARNESS := build/linux/tools/testing/selftests/kselftest_harness.h
# Optimizing takes longer than it saves the unit tests, and removes accesses that should be checked.
SANITIZE := -O0 -fsanitize=address,undefined -fno-sanitize-recover=all

# Tests look for their own functions in stacks, so every call keeps its frame.
KEEP_FRAMES := -fno-inline -fno-optimize-sibling-calls -fno-builtin
# The harness's macros compare mixed types, and declare parameters that few cases use.
TEST_CPPFLAGS := $(VMPIN_CPPFLAGS) -I. -isystem $(dir $(HARNESS)) -D_FILE_OFFSET_BITS=64 \
	$(WARNINGS) -Wno-sign-compare -Wno-unused-parameter
TEST_LDLIBS := -Wl,--as-needed $(VMPIN_LDLIBS) -libverbs -lrdmacm -luring -lfuse3 -lm
COMPILE = $(TEST_CPPFLAGS) $(CPPFLAGS) $(CFLAGS) $(KEEP_FRAMES) -MMD -MP -MT $@ \
	-MF $(OBJ)/$(subst /,-,$@).d

SUPPORT := $(patsubst %.c,$(OBJ)/%.o,$(wildcard lib/*.c))
LIBRARIES := $(patsubst %.c,%.so,$(wildcard programs/lib*.c))
PROGRAMS := $(filter-out programs/lib%,$(basename $(wildcard $(addprefix programs/*.,c cc f90))))
# A cross build has a 64-bit C compiler alone.
ifdef CROSS_COMPILE
PROGRAMS := $(filter-out programs/lib% programs/mpi_% %_32,$(basename $(wildcard programs/*.c)))
endif
SCRIPTS := run $(wildcard lib/*.sh programs/*.sh programs/*.py stacks/*.py)
FILES := vmpin $(SCRIPTS) $(LIBRARIES) $(PROGRAMS) $(TESTS)

.PHONY: all benchmarks run_tests install fixture lint-flags clean FORCE
.DELETE_ON_ERROR:
.SECONDARY: $(SUPPORT)

all: $(addprefix $(TREE)/,$(FILES))

benchmarks: $(addprefix $(TREE)/,vmpin bench/calls bench/pair bench/queries bench/threads \
	bench/tree bench/worst programs/mpi_pingpong programs/mpi_hang)

run_tests: all
	@VMPIN_SOURCE="$(CURDIR)/.." $(TREE)/run $(TESTS)

install: all
	mkdir -p "$(INSTALL_PATH)"
	tar -c -C $(TREE) --mode=a+rX $(FILES) $(notdir $(wildcard $(TREE)/*.ko)) | \
		tar -xp --no-same-owner -C "$(INSTALL_PATH)"
	chmod a+rx "$(INSTALL_PATH)" "$(INSTALL_PATH)"/*/

# For a real node. A guest gets its own build from guest/kbuild.
fixture: | $(OBJ)
	$(MAKE) -C $(KDIR) M=$(CURDIR)/fixture modules
	cp fixture/*.ko $(TREE)/

lint-flags: $(HARNESS)
	@printf '%s\n' $(TEST_CPPFLAGS) $(addprefix -isystem ,$(shell $(MPICC) --showme:incdirs))

clean:
	rm -rf build kselftest_install

$(OBJ):
	mkdir -p $(OBJ)/lib $(addprefix $(TREE)/,lib programs unit kernel)

$(HARNESS): | $(OBJ)
	folder=$$(./linux-tools) && ln -sfn "$$folder" build/linux

../user/vmpin: FORCE
	$(MAKE) -C ../user

../user/build/libvmpin.a: ../user/vmpin
	$(MAKE) -C ../user archive

$(OBJ)/sanitized/libvmpin.a: FORCE
	$(MAKE) -C ../user archive O=../selftests/$(@D) CFLAGS='$(CFLAGS) $(SANITIZE)'

$(TREE)/vmpin: ../user/vmpin | $(OBJ)
	install $< $@

$(addprefix $(TREE)/,$(SCRIPTS) $(sort $(filter %.sh,$(TESTS)))): $(TREE)/%: % | $(OBJ)
	install -D $< $@

$(OBJ)/lib/%.o: lib/%.c | $(OBJ)
	$(CC) $(COMPILE) -c -o $@ $<

$(OBJ)/libsupport.a: $(SUPPORT)
	rm -f $@
	$(AR) qcs $@ $^

$(TREE)/unit/%: unit/%.c $(OBJ)/sanitized/libvmpin.a $(OBJ)/libsupport.a | $(HARNESS)
	$(CC) $(COMPILE) $(SANITIZE) $(LDFLAGS) -o $@ $< $(filter %.a,$^) $(TEST_LDLIBS)

$(TREE)/kernel/%: kernel/%.c $(OBJ)/libsupport.a | $(HARNESS)
	$(CC) $(COMPILE) $(LDFLAGS) -o $@ $< $(filter %.a,$^) $(TEST_LDLIBS)

$(TREE)/bench/%: bench/%.c $(OBJ)/libsupport.a ../user/build/libvmpin.a
	mkdir -p $(@D)
	$(CC) $(COMPILE) $(LDFLAGS) -o $@ $< $(filter %.a,$^) $(TEST_LDLIBS)

# Stacks must unwind through code as sites build it.
$(TREE)/kernel/dontcopy_test: private override CFLAGS += -O2 -fomit-frame-pointer

$(TREE)/programs/mpi_%: programs/mpi_%.c | $(OBJ)
	$(MPICC) $(COMPILE) $(LDFLAGS) -o $@ $< -Wl,--as-needed -libverbs

$(TREE)/programs/mpi_%: programs/mpi_%.f90 | $(OBJ)
	mpif90 $(WARNINGS) -g -J $(OBJ) $(LDFLAGS) -o $@ $<

$(TREE)/programs/lib%.so: programs/lib%.c | $(OBJ)
	$(CC) $(COMPILE) $(LDFLAGS) -fPIC -shared -o $@ $<

$(TREE)/programs/%_32: programs/%_32.c | $(OBJ)
	$(CC) $(COMPILE) $(LDFLAGS) -m32 -o $@ $<

$(TREE)/programs/%: programs/%.c $(OBJ)/libsupport.a
	$(CC) $(COMPILE) $(LDFLAGS) -o $@ $< $(filter %.a,$^) $(TEST_LDLIBS)

$(TREE)/programs/%: programs/%.cc | $(OBJ)
	$(CXX) $(WARNINGS) $(CFLAGS) $(KEEP_FRAMES) $(LDFLAGS) -o $@ $<

$(TREE)/programs/%: programs/%.f90 | $(OBJ)
	gfortran $(WARNINGS) -g -J $(OBJ) $(LDFLAGS) -o $@ $<

-include $(wildcard $(OBJ)/*.d)

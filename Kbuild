# SPDX-License-Identifier: GPL-2.0

obj-m := vmpin.o

vmpin-folders := . base mm task ledger event probe probe/hook probe/owner query query/netlink \
	query/debugfs
vmpin-y := $(subst /./,/,$(patsubst $(src)/%.c,%.o,$(sort \
	$(wildcard $(vmpin-folders:%=$(src)/module/%/*.c)))))

ccflags-y := -std=gnu11 -I$(src)/module -I$(obj)/module

# Each section of compat/probes.c that compiles against this kernel becomes a HAVE_ macro.
vmpin-probes := $(shell sed -n 's/^.ifdef PROBE_//p' $(src)/module/compat/probes.c)
vmpin-results := $(vmpin-probes:%=module/compat/%.probe)
vmpin-compile = $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) \
	-DMODULE -DKBUILD_MODNAME='"vmpin"' -DKBUILD_BASENAME='"probes"' -std=gnu11 -Wno-error \
	-Werror=implicit-function-declaration -Werror=incompatible-pointer-types -fsyntax-only $<

# Broken headers must stop the build, not read as a kernel without any feature.
quiet_cmd_vmpin_empty = PROBE   $@
      cmd_vmpin_empty = mkdir -p $(@D); $(vmpin-compile) && : >$@
quiet_cmd_vmpin_probe = PROBE   $@
      cmd_vmpin_probe = if $(vmpin-compile) -DPROBE_$* 2>/dev/null; \
			then echo '$(pound)define HAVE_$*'; fi >$@
quiet_cmd_vmpin_features = GEN     $@
      cmd_vmpin_features = cat $(filter-out FORCE,$^) >$@

$(obj)/module/compat/empty: $(src)/module/compat/probes.c $(objtree)/include/generated/autoconf.h FORCE
	$(call if_changed,vmpin_empty)

$(addprefix $(obj)/,$(vmpin-results)): $(obj)/module/compat/%.probe: \
		$(src)/module/compat/probes.c $(obj)/module/compat/empty FORCE
	$(call if_changed,vmpin_probe)

$(obj)/module/compat/features.h: $(addprefix $(obj)/,$(vmpin-results)) FORCE
	$(call if_changed,vmpin_features)

$(addprefix $(obj)/,$(vmpin-y)): $(obj)/module/compat/features.h

targets += module/compat/empty module/compat/features.h $(vmpin-results)

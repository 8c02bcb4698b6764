# SPDX-License-Identifier: GPL-2.0

obj-m := vmpin.o

vmpin-y := $(addprefix module/, \
	main.o probe.o quota.o share.o capture.o access.o \
	lock.o vma.o file.o pagetable.o scan.o usage.o census.o tasks.o cgroup.o relation.o \
	actor.o env.o process.o adopt.o thread.o space.o span.o hole.o pin.o frames.o stale.o \
	site.o image.o event.o examine.o listener.o holders.o shortage.o retry.o missed.o sysctl.o \
	hook/mapping.o \
	hook/lifetime.o hook/madvise.o hook/fork.o hook/signal.o hook/efault.o hook/oom.o \
	hook/refusal.o hook/ptrace.o hook/procmem.o hook/open.o hook/seccomp.o hook/yama.o \
	owner/attempt.o owner/rdma.o owner/io_uring.o owner/vfio.o owner/xdp.o owner/driver.o \
	netlink/family.o netlink/request.o netlink/dump.o netlink/put.o netlink/live.o \
	netlink/events.o netlink/status.o \
	debugfs/files.o debugfs/node.o debugfs/target.o)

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
      cmd_vmpin_features = cat $(real-prereqs) >$@

$(obj)/module/compat/empty: $(src)/module/compat/probes.c $(objtree)/include/generated/autoconf.h FORCE
	$(call if_changed,vmpin_empty)

$(addprefix $(obj)/,$(vmpin-results)): $(obj)/module/compat/%.probe: \
		$(src)/module/compat/probes.c $(obj)/module/compat/empty FORCE
	$(call if_changed,vmpin_probe)

$(obj)/module/compat/features.h: $(addprefix $(obj)/,$(vmpin-results)) FORCE
	$(call if_changed,vmpin_features)

$(addprefix $(obj)/,$(vmpin-y)): $(obj)/module/compat/features.h

targets += module/compat/empty module/compat/features.h $(vmpin-results)

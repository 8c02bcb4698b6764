# SPDX-License-Identifier: GPL-2.0
# kbuild adds this to its copy of Kbuild. Most of the compiler's time goes to the kernel's headers,
# so it reads the common ones once. They are those that every compile probe includes, and cannot
# change a result. sparse does not use $(CC), so it still finds a missing #include.

quiet_cmd_precompile = PCH     $@
      cmd_precompile = { echo '$(pound)define pr_fmt(fmt) KBUILD_MODNAME ": " fmt'; \
			 printf '$(pound)include <linux/%s.h>\n' fs mm; } >$(basename $@); \
		       $(CC) $(c_flags) -o $@ $(basename $@)

precompiled := $(obj)/common.h
its-users := $(addprefix $(obj)/,$(vmpin-y) $(vmpin-results) module/compat/empty)

# All must be compiled with the same macros.
override basename_flags := -DKBUILD_BASENAME='"probes"'
$(precompiled).gch: part-of-module := y
$(precompiled).gch: modname := vmpin
# This empty header refuses to be read twice.
LINUXINCLUDE := $(subst -include $(srctree)/include/linux/compiler-version.h,,$(LINUXINCLUDE))

$(precompiled).gch: FORCE
	$(call if_changed,precompile)

$(its-users): private CC += -D__KBUILD_MODNAME=kmod_vmpin -Winvalid-pch -include $(precompiled)
$(its-users): | $(precompiled).gch

targets += common.h.gch

# SPDX-License-Identifier: LGPL-2.1-or-later

# These are compiled in, so follow them when PREFIX changes.
PATHS = $(LIBEXECDIR) $(LIBDIR) $(INCLUDEDIR)
$(BUILD)/paths: FORCE
	@mkdir -p $(@D)
	@echo '$(PATHS)' | cmp -s - $@ || echo '$(PATHS)' >$@

$(call objects,user/control/backend.c): $(BUILD)/paths

LAUNCHER_SOURCES := $(addprefix user/cli/,launcher.c command.c help.c \
	targets.c commands/run.c commands/set.c)
LAUNCH_LIBS = $(shell $(PKG_CONFIG) --libs libnl-genl-3.0 libdw) \
	$(shell $(PKG_CONFIG) --static --libs libelf)

# Loading even three libraries costs more than starting the supervisor does. A
# static launcher is also deaf to an LD_PRELOAD that is meant for the program.
# STATIC_LAUNCHER= links it like any other.
STATIC_LAUNCHER ?= -static-pie $(NAME_SERVICES:%=-Wl,--defsym=%=abort) \
	$(FOREIGN_MACHINES:%=-Wl,--defsym=%_init=abort)
# Parts of libnl that are never called use these, which static glibc cannot give.
NAME_SERVICES := getaddrinfo getprotobyname getprotobynumber
# libdw's tables for these are never used, yet would be relocated at each launch.
FOREIGN_MACHINES := $(filter-out $(MACHINE),aarch64) alpha arc arm bpf csky \
	ia64 loongarch m68k mips ppc ppc64 riscv s390 sh sparc

$(BUILD)/fpmode: $(call objects,$(LAUNCHER_SOURCES)) $(BUILD)/core.a
	$(call quiet,LD)$(LINK) $(STATIC_LAUNCHER) -o $@ $^ $(LAUNCH_LIBS)

$(BUILD)/fpmode-tools: $(call objects,$(filter-out %/launcher.c,$(SOURCES)))
	$(call quiet,LD)$(LINK) -o $@ $^ $(LIBRARY_LIBS)

$(BUILD)/$(SONAME): $(call objects,user/libfpmode/library.c) $(BUILD)/core.a \
		user/libfpmode/libfpmode.sym
	$(call quiet,LD)$(LINK) -shared -Wl,-z,defs,-soname,$(SONAME) \
		-Wl,--version-script=$(filter %.sym,$^) -o $@ \
		$(filter-out %.sym,$^) $(LAUNCH_LIBS)

$(BUILD)/libfpmode.so: $(BUILD)/$(SONAME)
	@ln -sf $(SONAME) $@

.PHONY: FORCE

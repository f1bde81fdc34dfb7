# SPDX-License-Identifier: LGPL-2.1-or-later

# Each is SOURCE:DESTINATION. One list serves install and uninstall.
PROGRAM_FILES = \
	$(BUILD)/fpmode:$(LIBEXECDIR)/fpmode/fpmode \
	$(BUILD)/fpmode-tools:$(LIBEXECDIR)/fpmode/fpmode-tools
DATA_FILES = \
	$(BUILD)/$(SONAME):$(LIBDIR)/$(SONAME) \
	$(BUILD)/libfpmode.pc:$(LIBDIR)/pkgconfig/libfpmode.pc \
	include/fpmode.h:$(INCLUDEDIR)/fpmode.h \
	include/uapi/linux/fpmode.h:$(INCLUDEDIR)/linux/fpmode.h \
	$(foreach page,README.md $(wildcard docs/*.md docs/*.svg), \
		$(page):$(DATADIR)/doc/fpmode/$(page)) \
	docs/fpmode.1:$(DATADIR)/man/man1/fpmode.1 \
	docs/libfpmode.3:$(DATADIR)/man/man3/libfpmode.3 \
	user/cli/completion/fpmode.bash:$(DATADIR)/bash-completion/completions/fpmode \
	user/cli/completion/_fpmode:$(ZSHDIR)/_fpmode
LINKS = \
	$(LIBEXECDIR)/fpmode/fpmode:$(BINDIR)/fpmode \
	$(LIBDIR)/$(SONAME):$(LIBDIR)/libfpmode.so
MODULE_FILES = $(foreach file,Kbuild dkms.conf include/uapi/linux/fpmode.h \
	$(filter-out %.mod.c,$(wildcard kmod/*.[ch])),$(file):$(DKMSDIR)/$(file))

source = $(word 1,$(subst :, ,$(1)))
destination = '$(DESTDIR)$(word 2,$(subst :, ,$(1)))'
install_files = $(foreach pair,$(2),install -D -m $(1) $(call source,$(pair)) \
	$(call destination,$(pair)) &&) :
remove_files = rm -f $(foreach pair,$(1),$(call destination,$(pair)))
# Only root can, and only outside a staging folder is there anything to do.
refresh_linker = $(if $(DESTDIR),:,[ "$$(id -u)" != 0 ] || ldconfig)

$(BUILD)/libfpmode.pc: user/libfpmode/libfpmode.pc.in $(BUILD)/paths
	$(call quiet,GEN)sed 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|' $< >$@

all: $(BUILD)/libfpmode.pc

.PHONY: install uninstall dkms-install dkms-uninstall
install: all
	@$(call install_files,755,$(PROGRAM_FILES))
	@$(call install_files,644,$(DATA_FILES))
	@install -d '$(DESTDIR)$(BINDIR)'
	@$(foreach pair,$(LINKS),ln -sfr '$(DESTDIR)$(call source,$(pair))' \
		$(call destination,$(pair)) &&) $(refresh_linker)

uninstall:
	@$(call remove_files,$(PROGRAM_FILES) $(DATA_FILES) $(LINKS))
	@rmdir '$(DESTDIR)$(LIBEXECDIR)/fpmode' '$(DESTDIR)$(DATADIR)/doc/fpmode/docs' \
		'$(DESTDIR)$(DATADIR)/doc/fpmode' 2>/dev/null || :
	@$(refresh_linker)

dkms-install:
	@$(call install_files,644,$(MODULE_FILES))

dkms-uninstall:
	@$(call remove_files,$(MODULE_FILES))
	@find '$(DESTDIR)$(DKMSDIR)' -depth -type d -empty -delete

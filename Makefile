# SPDX-License-Identifier: LGPL-2.1-or-later
VERSION := 0.1.0
SONAME := libfpmode.so.1

BUILD ?= build
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
LIBEXECDIR ?= $(PREFIX)/libexec
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
ZSHDIR ?= $(DATADIR)/zsh/site-functions
DKMSDIR ?= /usr/src/fpmode-$(VERSION)
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

ifeq ($(filter -j%,$(MAKEFLAGS))$(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:

# `make V=1` shows the commands.
ifeq ($(V),1)
quiet =
else
quiet = @printf '  %-6s %s\n' $(1) $@;
endif

.DEFAULT_GOAL := all

# The other goals must wait for what `setup` installs, so they get a make of
# their own. Building and the demo need far less than the tests do, and those
# less than the long checks.
ifneq ($(filter setup,$(MAKECMDGOALS)),)
LATER_GOALS := $(filter-out setup,$(MAKECMDGOALS))
SMALL_GOALS := all demo install
SETUP := $(if $(filter check-%long,$(LATER_GOALS)),long,$(if \
	$(filter-out $(SMALL_GOALS),$(or $(LATER_GOALS),check)),tests,build))
.PHONY: $(MAKECMDGOALS)
$(LATER_GOALS): setup ; @:
setup:
	@.ci/setup $(SETUP)
	@$(if $(LATER_GOALS),$(MAKE) $(LATER_GOALS))
else

MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))

# Asked for on first use, so that `make clean` needs none of them.
LIBRARIES := libnl-genl-3.0 libkmod libelf libdw smartcols jansson
LIBRARY_CFLAGS = $(eval LIBRARY_CFLAGS := $(patsubst -I%,-isystem %,$(shell \
	$(PKG_CONFIG) --cflags $(LIBRARIES))))$(LIBRARY_CFLAGS)
LIBRARY_LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -lZydis -liberty \
	-lz -lm

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
	-Wvla $(if $(WERROR),-Werror)
PROJECT_CPPFLAGS = -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -Iuser -Iinclude \
	-Iinclude/uapi -DLIBEXECDIR='"$(LIBEXECDIR)"' $(LIBRARY_CFLAGS)
COMPILE = $(CC) -std=gnu11 $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) \
	-fPIC -fvisibility=hidden -ffunction-sections -fdata-sections \
	-MMD -MP $(CFLAGS) $(FILE_CFLAGS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed,--gc-sections

# A folder named x86 or arm64 is built only for that architecture.
FOREIGN := $(if $(filter x86_64,$(MACHINE)),arm64,x86)
find_native = $(sort $(shell find $(1) -name $(FOREIGN) -prune -o -name '$(2)' -print))

SOURCES := $(call find_native,user,*.c)
CLI_SOURCES := $(filter user/cli/%,$(SOURCES))
CORE_SOURCES := $(filter-out $(CLI_SOURCES),$(SOURCES))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

.PHONY: all
all: $(BUILD)/fpmode $(BUILD)/fpmode-tools $(BUILD)/libfpmode.so

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(COMPILE) -c -o $@ $<

# Each program takes from the archive only what it uses.
$(BUILD)/core.a: $(call objects,$(CORE_SOURCES))
	$(call quiet,AR)rm -f $@ && $(AR) qcs $@ $^

include user/rules.mk user/install.mk tests/rules.mk
include $(wildcard user/*/rules.mk tests/*/rules.mk)

-include $(shell find $(BUILD)/obj $(BUILD)/sanitized $(BUILD)/tests \
	-name '*.d' 2>/dev/null)

$(BUILD)/demo: examples/demo.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC) -O2 -g -o $@ $<

DEMO_MODES := --flush --round=down \
	$(if $(filter x86_64,$(MACHINE)),--like=i386-linux --like=arm64-linux)

.PHONY: demo clean
demo: all $(BUILD)/demo
	@printf '\n$$ %s\n' $(BUILD)/demo && $(BUILD)/demo
	@for mode in $(DEMO_MODES); do \
		set -- $(BUILD)/fpmode run $$mode $(BUILD)/demo; \
		printf '\n$$ %s\n' "$$*" && "$$@" || exit; \
	done

clean:
	rm -rf $(BUILD)

endif

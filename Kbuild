# SPDX-License-Identifier: GPL-2.0-only
obj-m := fpmode.o

fpmode-y := $(addprefix kmod/, access.o dump.o glob.o hooks.o live.o main.o \
	message.o netlink.o pending.o policy.o probes.o record.o rules.o \
	stack.o watch.o)
fpmode-$(CONFIG_X86_64) += kmod/fpu_x86.o kmod/xsave.o
fpmode-$(CONFIG_ARM64) += kmod/fpu_arm64.o

ccflags-y := -I$(src)/include/uapi -include $(src)/kmod/compat.h

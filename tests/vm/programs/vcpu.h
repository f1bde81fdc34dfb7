/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The smallest KVM guest: it sets a mode once, and keeps reporting it. */
#ifndef FPMODE_TESTS_VM_PROGRAMS_VCPU_H
#define FPMODE_TESTS_VM_PROGRAMS_VCPU_H

#include <err.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#define GUEST_BYTES 0x1000

/* It reports by writing beyond its memory, which KVM takes for a device. */
#ifdef __aarch64__
#define GUEST_MODE 0x2000000
__asm__(".pushsection .rodata; .balign 4; guest_start:\n"
	"mov x0, #0x300000; msr cpacr_el1, x0; isb\n"
	"mov x0, #0x2000000; msr fpcr, x0; mov x2, #0x2000\n"
	"1: mov x1, #0x8000\n"
	"2: subs x1, x1, #1; b.ne 2b\n"
	"mrs x0, fpcr; str w0, [x2]; b 1b\n"
	"guest_end: .popsection");
#else
#define GUEST_MODE 0x1fc0
#ifdef __i386__
#define HOST_CODE ".code32"
#else
#define HOST_CODE ".code64"
#endif
__asm__(".pushsection .rodata; .code16; guest_start:\n"
	"movl $0x1fc0, 0x800; ldmxcsr 0x800\n"
	"1: mov $0x8000, %cx\n"
	"2: loop 2b\n"
	"stmxcsr 0x800; mov 0x800, %eax; mov %eax, 0x2000; jmp 1b\n"
	"guest_end: " HOST_CODE "; .popsection");
#endif

extern const char guest_start[] __attribute__((visibility("hidden")));
extern const char guest_end[] __attribute__((visibility("hidden")));

struct vcpu {
	int fd;
	struct kvm_run *run;
};

static inline int kvm(int fd, unsigned long request, void *argument)
{
	int ret = ioctl(fd, request, argument);

	if (ret < 0)
		err(1, "KVM request %#lx", request);
	return ret;
}

/* Makes it start at address zero. */
static inline void vcpu_reset(int machine, int vcpu)
{
#ifdef __aarch64__
	struct kvm_vcpu_init init;

	kvm(machine, KVM_ARM_PREFERRED_TARGET, &init);
	kvm(vcpu, KVM_ARM_VCPU_INIT, &init);
#else
	static const uint64_t cr4_osfxsr = 0x200;
	struct kvm_regs regs = { .rflags = 2 };
	struct kvm_sregs system;

	(void)machine;
	kvm(vcpu, KVM_GET_SREGS, &system);
	system.cs.base = system.cs.selector = 0;
	system.cr4 |= cr4_osfxsr;
	kvm(vcpu, KVM_SET_SREGS, &system);
	kvm(vcpu, KVM_SET_REGS, &regs);
#endif
}

static inline void *map_shared(int fd)
{
	void *memory = mmap(NULL, GUEST_BYTES, PROT_READ | PROT_WRITE,
			    MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

static inline struct vcpu vcpu_create(void)
{
	int machine = kvm(open("/dev/kvm", O_RDWR), KVM_CREATE_VM, NULL);
	struct kvm_userspace_memory_region region = {
		.memory_size = GUEST_BYTES,
		.userspace_addr = (uintptr_t)memcpy(map_shared(-1), guest_start,
						    guest_end - guest_start),
	};
	struct vcpu vcpu = { .fd = kvm(machine, KVM_CREATE_VCPU, NULL) };

	kvm(machine, KVM_SET_USER_MEMORY_REGION, &region);
	vcpu_reset(machine, vcpu.fd);
	vcpu.run = map_shared(vcpu.fd);
	return vcpu;
}

/* The guest's next report. */
static inline uint32_t vcpu_run(const struct vcpu *vcpu)
{
	uint32_t mode;

	kvm(vcpu->fd, KVM_RUN, NULL);
	if (vcpu->run->exit_reason != KVM_EXIT_MMIO)
		errx(1, "the guest has left for reason %u",
		     vcpu->run->exit_reason);
	memcpy(&mode, vcpu->run->mmio.data, sizeof(mode));
	return mode;
}

#endif

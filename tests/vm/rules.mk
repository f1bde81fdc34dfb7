# SPDX-License-Identifier: LGPL-2.1-or-later
KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: module clean-module
module:
	@test -d $(KDIR) || { echo "$(KDIR) is missing: install this kernel's" \
		"headers (linux-headers-$$(uname -r)), or set KDIR" >&2; exit 1; }
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules

clean: clean-module
clean-module:
	@rm -f fpmode.ko fpmode.mod* fpmode.o .module-common.o Module.symvers \
		modules.order .*.cmd kmod/*.o kmod/.*.cmd

# Programs that talk to the module themselves.
VM_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/vm/programs/*.c))

$(BUILD)/tests/vm/programs/%: $(BUILD)/obj/tests/vm/programs/%.o $(BUILD)/core.a
	@mkdir -p $(@D)
	$(call quiet,LD)$(LINK) -o $@ $^ $(LAUNCH_LIBS) -pthread -lm

# The stress test's target needs none of our code, so it can be 32-bit too.
$(BUILD)/tests/vm/programs/stress-target: tests/vm/programs/stress-target.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC) -static $(TEST_PROGRAM_FLAGS)

$(BUILD)/tests/vm/programs/%-i386: tests/vm/programs/%.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC_I386) -static -msse2 $(TEST_PROGRAM_FLAGS)

ifeq ($(MACHINE),x86_64)
VM_PROGRAMS += $(BUILD)/tests/vm/programs/stress-target-i386
endif

.PHONY: vm-programs
vm-programs: $(VM_PROGRAMS)

# A guest is KERNEL-ARCH, and each has a target: `make guest-6.12-arm64`.
GUESTS := 6.1-amd64 6.1-arm64 6.12-amd64 6.12-arm64
NEWEST_GUESTS := newest-amd64 newest-arm64
DEBUG_GUESTS ?= debug-amd64
LINTED_GUESTS ?= 6.12-amd64 6.12-arm64
VM = FPMODE_BUILD=$(abspath $(BUILD)) tests/vm

guest-%: all test-programs vm-programs
	@$(VM)/run $(subst -, ,$*)

module-guest-%: all test-programs vm-programs
	@$(VM)/run $(subst -, ,$*) tests/vm/guest/*.sh

long-guest-%: all test-programs vm-programs
	@$(VM)/run -l -t 7200 $(subst -, ,$*)

# A CPU without a tick tells the module less about the thread that it runs.
# The tick stops only with a trusted clock, and a device's interrupt is as good.
TICKLESS := nohz_full=1 tsc=reliable irqaffinity=0

tickless-guest-%: all test-programs vm-programs
	@$(VM)/run -k '$(TICKLESS)' $(subst -, ,$*) tests/vm/guest/probes.sh

sparse-%:
	@$(VM)/module $(subst -, ,$*) sparse >/dev/null

.PHONY: check-vm check-vm-long check-vm-newest check-vm-debug lint-module \
	bench-vm
# A whole guest takes minutes, so most of the older kernel waits for check-long.
check-vm: guest-6.12-amd64 guest-6.12-arm64 module-guest-6.1-amd64 \
	tickless-guest-6.12-amd64
check-vm-long: $(GUESTS:%=long-guest-%)
check-vm-newest: $(NEWEST_GUESTS:%=guest-%)
check-vm-debug: $(DEBUG_GUESTS:%=guest-%)

lint-module: $(LINTED_GUESTS:%=sparse-%)
	@clang-format --dry-run --Werror kmod/*.[ch]

bench-vm: all test-programs vm-programs
	@$(VM)/bench

CHECKS += check-vm
LONG_CHECKS += check-vm-long
BENCHMARKS += bench-vm

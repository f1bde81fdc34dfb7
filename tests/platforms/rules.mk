# SPDX-License-Identifier: LGPL-2.1-or-later

.PHONY: check-platforms check-platforms-long
check-platforms: all
	@$(RUN_TESTS) $(addprefix tests/platforms/,arm64.sh edges.sh fusing.sh i386.sh \
		libc.sh rates.sh)

# This fetches Debian's packages for three architectures.
check-platforms-long: all
	@LONG=1 RANDOM_FUNCTIONS=3000 RANDOM_LOOPS=200 \
		TEST_TIMEOUT=1200 $(RUN_TESTS) \
		tests/platforms/rates.sh tests/platforms/packages.sh \
		tests/platforms/libc.sh tests/platforms/fusing.sh

CHECKS += check-platforms
LONG_CHECKS += check-platforms-long

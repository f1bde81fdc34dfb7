# SPDX-License-Identifier: LGPL-2.1-or-later
JAVA_CLASSES := $(if $(shell command -v javac),$(BUILD)/tests/java/Halves.class)

# For Java 8, so that any JVM can run them.
$(BUILD)/tests/java/Halves.class: $(wildcard tests/java/*.java examples/*.java)
	$(call quiet,JAVAC)javac -nowarn --release 8 -d $(@D) $^

.PHONY: check-java check-java-i386
check-java: all $(JAVA_CLASSES)
	@$(RUN_TESTS) tests/java/registers.sh tests/java/platforms.sh

check-java-i386: all $(JAVA_CLASSES)
	@$(RUN_TESTS) tests/java/i386.sh

CHECKS += check-java
LONG_CHECKS += check-java-i386

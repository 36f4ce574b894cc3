# SPDX-License-Identifier: GPL-2.0-only
# Builds the tool. Kbuild builds the module; see docs/install.md.

VERSION := 1.0.0
O ?= build
ARCH ?= $(shell uname -m | sed 's/x86_64/x86/; s/aarch64/arm64/')
PKG_CONFIG ?= pkg-config
CLANG ?= clang
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin" command -v bpftool || echo bpftool)
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g
Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-6s %s\n' '$(1)' '$@')

LIBRARIES := libbpf libnl-genl-3.0 libelf libdw glib-2.0 libzstd zlib liblzma jansson \
	libprotobuf-c ncursesw
# A newer compiler's warnings are no reason for a user to go without. The tests set WERROR=1.
BASE_WARNINGS := -Wall -Wextra -Wno-unused-parameter $(if $(filter 1,$(WERROR)),-Werror)
WARNINGS := $(BASE_WARNINGS) -Wshadow -Wmissing-prototypes -Wstrict-prototypes
TARGET_FLAGS := $(if $(SYSROOT),--sysroot=$(SYSROOT))
# Expanded on first use, so that the targets that install these libraries can run without them.
LIB_CFLAGS = $(eval LIB_CFLAGS := $(patsubst -I%,-isystem %, \
	$(filter -I%,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))))$(LIB_CFLAGS)
LIB_LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lZydis -lm -pthread
# Debian and Arch keep demangle.h in libiberty/. Red Hat has it with the other headers.
ALL_CPPFLAGS = -D_GNU_SOURCE -DPP_VERSION='"$(VERSION)"' -Iuser -Iinclude -isystem $(O)/gen \
	$(LIB_CFLAGS) -idirafter $(SYSROOT)/usr/include/libiberty $(CPPFLAGS)
ALL_CFLAGS = -std=gnu11 $(TARGET_FLAGS) $(WARNINGS) $(CFLAGS)
ALL_LDFLAGS = $(TARGET_FLAGS) -Wl,--as-needed $(LDFLAGS)

SOURCES := $(sort $(shell find user -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(O)/%.o)
WORKLOADS := $(patsubst tests/%.c,$(O)/%,$(wildcard tests/workloads/*.c))
UNITS := $(patsubst tests/%.c,$(O)/%,$(wildcard tests/unit/*.c))
# Headers under $(O)/gen that sources include. Fragments in mk/ add to these four lists.
GENERATED :=

.PHONY: all workloads units generated clean
.DELETE_ON_ERROR:
all: $(O)/parprof

include $(sort $(wildcard mk/*.mk))

workloads: $(WORKLOADS)
units: $(UNITS)
generated: $(GENERATED)

$(O)/parprof: $(OBJECTS)
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIB_LIBS)

$(O)/%.o: %.c | $(GENERATED)
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MD -MP -c -o $@ $<

$(O)/libparprof.a: $(filter-out $(O)/user/cli/%,$(OBJECTS))
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcsT $@ $^

$(O)/unit/%: $(O)/tests/unit/%.o $(O)/libparprof.a
	$(call say,LINK)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIB_LIBS) $(shell $(PKG_CONFIG) --libs check)

# Tests name the callers they expect, so no call in a workload may become a jump.
WORKLOAD_CFLAGS := -O1 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls
$(O)/workloads/%: tests/workloads/%.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) -std=gnu11 -D_GNU_SOURCE -Iinclude $(TARGET_FLAGS) $(WARNINGS) $(WORKLOAD_CFLAGS) \
		-MMD -MP -o $@ $< -pthread $(WORKLOAD_LIBS)

clean:
	rm -rf $(O)

.SECONDARY: $(UNITS:$(O)/unit/%=$(O)/tests/unit/%.o)
-include $(wildcard $(SOURCES:%.c=$(O)/%.d) $(O)/tests/unit/*.d $(O)/workloads/*.d $(O)/bpf/*.d)

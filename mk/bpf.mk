# SPDX-License-Identifier: GPL-2.0-only
# The BPF programs, which the tool embeds, and the examples for `record --with-bpf`.

GENERATED += $(O)/gen/parprof.skel.h
EXAMPLES := $(patsubst %.bpf.c,$(O)/%.o,$(wildcard examples/*.bpf.c))
all: $(EXAMPLES)

# The BPF target has no system headers of its own. Those that we use are the same everywhere.
BPF_CFLAGS = -target bpf -mcpu=v3 -O2 -g -fdebug-prefix-map=$(CURDIR)=. -D__TARGET_ARCH_$(ARCH) \
	-Iinclude -idirafter /usr/include/$(shell $(CLANG) -print-multiarch) \
	-Wall -Wextra -Werror -Wno-unused-parameter

$(O)/%.o: %.bpf.c
	$(call say,BPF)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.full $<
	$(Q)$(BPFTOOL) gen object $@ $@.full && rm $@.full

$(O)/gen/parprof.skel.h: $(O)/bpf/parprof.o
	$(call say,GEN)
	@mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen skeleton $< name parprof_bpf >$@

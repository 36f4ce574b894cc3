# SPDX-License-Identifier: GPL-2.0-only
# The BPF programs, which the tool embeds, and the examples for `record --with-bpf`.

GENERATED += $(O)/gen/parprof.skel.h
EXAMPLES := $(patsubst %.bpf.c,$(O)/%.o,$(wildcard examples/*.bpf.c))
all: $(EXAMPLES)

# The BPF target has no system headers of its own, so it borrows those of this machine, wherever the
# distribution keeps them. The ones that we use are the same on every architecture.
NATIVE_INCLUDES = $(shell $(CLANG) -v -fsyntax-only -xc /dev/null 2>&1 | \
	sed -n '/^.include </,/^End of search/s/^ /-idirafter /p')
BPF_CFLAGS = -target bpf -mcpu=v3 -O2 -g -ffreestanding -fdebug-prefix-map=$(CURDIR)=. \
	-D__TARGET_ARCH_$(ARCH) -Iinclude $(NATIVE_INCLUDES) $(BASE_WARNINGS)

$(O)/%.bpf.o: %.bpf.c
	$(call say,BPF)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MD -MP -c -o $@ $<

LONE_BPF := $(patsubst %.bpf.c,$(O)/%.o,$(wildcard examples/*.bpf.c tests/bench/*.bpf.c))
$(LONE_BPF): %.o: %.bpf.o
$(O)/bpf/parprof.o: $(patsubst %.c,$(O)/%.o,$(sort $(wildcard bpf/*.bpf.c)))
$(O)/bpf/parprof.o $(LONE_BPF):
	$(call say,LINK)
	$(Q)$(BPFTOOL) gen object $@ $^

%/gen/parprof.skel.h: %/bpf/parprof.o
	$(call say,GEN)
	@mkdir -p $(@D)
	$(Q)$(BPFTOOL) gen skeleton $< name parprof_bpf >$@

# For the tests: this build of the tool, around the BPF that another toolchain left in $(O)/NAME.
EMBEDDERS := $(shell grep -l 'parprof\.skel\.h' $(SOURCES))
.PRECIOUS: %/gen/parprof.skel.h
.SECONDARY: $(O)/bpf/parprof.o
$(O)/parprof-%: $(O)/%/gen/parprof.skel.h $(OBJECTS)
	$(call say,LINK)
	$(Q)$(CC) -isystem $(<D) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(ALL_LDFLAGS) -o $@ $(EMBEDDERS) \
		$(filter-out $(EMBEDDERS:%.c=$(O)/%.o),$(OBJECTS)) $(LIB_LIBS)

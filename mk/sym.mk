# SPDX-License-Identifier: GPL-2.0-only
# Programs that test the unwinder.

# A tracer rather than a workload, but guests of any architecture get it the same way.
$(O)/workloads/single_step: $(O)/tests/workloads/single_step.o $(O)/libparprof.a
	$(call say,LINK)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(ALL_LDFLAGS) -o $@ $^ $(LIB_LIBS)

# Built as distributions build, which on x86-64 means without frame pointers.
$(O)/workloads/odd_frames $(O)/workloads/call_paths: \
	WORKLOAD_CFLAGS = -O2 -g -fno-optimize-sibling-calls -Wl,-z,lazy
$(O)/tests/unit/unwind.o: ALL_CFLAGS += -fomit-frame-pointer -fno-optimize-sibling-calls -g

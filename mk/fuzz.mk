# SPDX-License-Identifier: GPL-2.0-only
# `make fuzzers` builds each tests/fuzz/NAME.c as $(O)/fuzz/fuzz-NAME, with sanitizers throughout.

.PHONY: fuzzers fuzz-programs
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all

fuzzers:
	$(Q)$(MAKE) --no-print-directory O=$(O)/fuzz CC=$(CLANG) WARNINGS=-w \
		CFLAGS='-O1 -gline-tables-only $(SANITIZE) -fsanitize=fuzzer-no-link' fuzz-programs

FUZZERS := $(patsubst tests/fuzz/%.c,$(O)/fuzz-%,$(wildcard tests/fuzz/*.c))
fuzz-programs: $(FUZZERS)

$(O)/fuzz-%: $(O)/tests/fuzz/%.o $(O)/libparprof.a
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) -fsanitize=fuzzer $(ALL_LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) \
		$(LIB_LIBS)

$(O)/fuzz-options: $(O)/user/cli/select.o $(O)/user/cli/command.o

.SECONDARY: $(FUZZERS:$(O)/fuzz-%=$(O)/tests/fuzz/%.o)
-include $(wildcard $(O)/tests/fuzz/*.d)

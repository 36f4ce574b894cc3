// SPDX-License-Identifier: GPL-2.0-only
/* An executable that a target made up: its symbols, unwind rules, DWARF and links. */
#include "stack/elf/symtab.h"
#include "stack/symbols/binary.h"
#include "stack/unwind/cursor.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void visit(struct pp_binary *binary, uint64_t addr, const struct pp_raw_stack *raw)
{
	const struct pp_rule *rule = pp_cfi_rule(binary->cfi, addr);
	struct pp_elf_function function = pp_binary_function(binary, addr);
	const char *names[PP_MAX_INLINES];
	unsigned int count = binary->inlines ? pp_inlines_at(binary->inlines, addr, names) : 0;
	struct pp_cursor cursor;
	char text[PP_NAME_MAX];

	if (!rule)
		rule = pp_binary_derive_rule(binary, addr, addr & 1);
	if (function.symbol)
		pp_binary_symbol_name(binary, function.symbol, text);
	while (count--)
		pp_unique_inlined_name(binary->name_index, names[count], text);
	for (int arch = PP_ARCH_X86_64; rule && arch <= PP_ARCH_ARM64; arch++) {
		if (pp_cursor_init(&cursor, arch, UINT64_MAX, raw))
			pp_cursor_step(&cursor, rule);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint64_t regs[PP_NR_REGS];
	struct pp_raw_stack raw = {
		.regs = regs, .regs_valid = ~0U, .stack = data, .stack_size = size
	};
	struct pp_debug_search search = { .path = "/absent/binary",
					  .access = &(struct pp_access){} };
	struct pp_image *image = pp_image_from_memory(data, size);
	struct pp_binary *binary;

	if (!image)
		return 0;
	g_unsetenv("DEBUGINFOD_URLS");
	search.servers = pp_debuginfod_new(0);
	binary = pp_binary_load(image, &search, PP_IMAGE_LIMIT);
	for (guint i = 0; i < MIN(binary->symbols->len, 32); i++) {
		for (int offset = 0; offset < 64; offset += 5)
			visit(binary,
			      g_array_index(binary->symbols, struct pp_symbol, i).start + offset,
			      &raw);
	}
	pp_binary_free(binary);
	pp_debuginfod_free(search.servers);
	return 0;
}

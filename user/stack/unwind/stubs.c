// SPDX-License-Identifier: GPL-2.0-only
#include "stack/unwind/stubs.h"

#define CODE(text) text, sizeof(text) - 1

/* Which word of the kernel's struct sigcontext holds each of DWARF's registers. */
static const uint8_t x86_64_context[] = {
	13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16
};
static const uint8_t i386_context[] = { 11, 10, 9, 8, 7, 6, 5, 4, 14 };

static const struct libc_stub {
	const struct pp_abi *abi;
	const char *bytes;
	uint8_t size;
	uint8_t before; /* how far into @bytes the address is */
	bool signal;
	uint8_t context; /* the offset of the sigcontext from the stack pointer */
} stubs[] = {
	/* mov $SYS_rt_sigreturn, %rax; syscall */
	{ &pp_abi_x86_64, CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), 0, true, 40 },
	{ &pp_abi_x86_64, CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), 7, true, 40 },
	/* mov $SYS_rt_sigreturn, %eax; int $0x80 */
	{ &pp_abi_i386, CODE("\xb8\xad\0\0\0\xcd\x80"), 0, true, 160 },
	{ &pp_abi_i386, CODE("\xb8\xad\0\0\0\xcd\x80"), 5, true, 160 },
	/* pop %eax; mov $SYS_sigreturn, %eax; int $0x80 */
	{ &pp_abi_i386, CODE("\x58\xb8\x77\0\0\0\xcd\x80"), 0, true, 4 },
	{ &pp_abi_i386, CODE("\x58\xb8\x77\0\0\0\xcd\x80"), 1, true, 0 },
	{ &pp_abi_i386, CODE("\x58\xb8\x77\0\0\0\xcd\x80"), 6, true, 0 },
	/* mov x8, #SYS_rt_sigreturn; svc #0 */
	{ &pp_abi_arm64, CODE("\x68\x11\x80\xd2\x01\0\0\xd4"), 0, true, 0 },
	{ &pp_abi_arm64, CODE("\x68\x11\x80\xd2\x01\0\0\xd4"), 4, true, 0 },

	/* In musl's clone(), the call of the thread's function is followed by SYS_exit. */
	{ &pp_abi_x86_64, CODE("\x41\xff\xd1\x89\xc7\x31\xc0\xb0\x3c\x0f\x05"), 3, false, 0 },
	{ &pp_abi_i386, CODE("\x89\xc3\x31\xc0\x40\xcd\x80"), 0, false, 0 },
	{ &pp_abi_arm64, CODE("\x20\0\x3f\xd6\xa8\x0b\x80\xd2\x01\0\0\xd4"), 4, false, 0 },
};

static void describe(const struct libc_stub *stub, struct pp_rule *rule)
{
	const struct pp_abi *abi = stub->abi;
	const uint8_t *places = abi == &pp_abi_i386 ? i386_context : x86_64_context;

	rule->signal = stub->signal;
	rule->outermost = !stub->signal;
	/* arm64's context has more registers than a rule: see pp_cursor_step_sigreturn(). */
	if (!stub->signal || abi == &pp_abi_arm64)
		return;
	rule->cfa = pp_reg_rule_from_reg(0, abi->sp, stub->context);
	rule->return_reg = abi->link;
	for (int reg = 0; reg < abi->nr_columns; reg++)
		rule->regs[rule->nr_regs++] = pp_reg_rule_at_cfa(reg, places[reg] * abi->word);
}

bool pp_stub_rule(struct pp_code *code, uint64_t addr, union pp_rule_draft *draft)
{
	for (const struct libc_stub *stub = stubs; stub < stubs + G_N_ELEMENTS(stubs); stub++) {
		if (stub->abi == code->abi &&
		    pp_code_matches(code, addr - stub->before, stub->bytes, stub->size)) {
			*draft = (union pp_rule_draft){};
			describe(stub, &draft->rule);
			return true;
		}
	}
	return false;
}

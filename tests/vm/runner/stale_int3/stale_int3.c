// SPDX-License-Identifier: GPL-2.0-only
/*
 * Works round a race in QEMU's x86 emulation. The kernel patches its text by way of an int3. If
 * another CPU is translating that code just as the int3 is replaced, QEMU keeps the translation,
 * and the kernel later dies of a breakpoint that is not in memory. No real CPU does that, so
 * handling this case alone hides no fault of the code under test.
 */
#include <linux/kdebug.h>
#include <linux/module.h>
#include <linux/notifier.h>

#include <asm/nops.h>
#include <asm/text-patching.h>

static unsigned int repairs;
module_param(repairs, uint, 0444);

/* Any write makes QEMU translate again, even one that changes nothing. Interrupts are off. */
static void touch_text(u8 *text)
{
	unsigned long cr0 = native_read_cr0();

	asm volatile("mov %1, %%cr0; lock orb $0, %0; mov %2, %%cr0"
		     : "+m"(*text)
		     : "r"(cr0 & ~X86_CR0_WP), "r"(cr0)
		     : "cc", "memory");
}

/*
 * A stale translation may outlive even that, and a retry would then trap for ever. So we carry out
 * the instructions that the kernel patches in. Returns where to go on, which is @text for any other.
 */
static u8 *step_over(struct pt_regs *regs, u8 *text)
{
	static const u8 nop2[] = { BYTES_NOP2 }, nop5[] = { BYTES_NOP5 };
	s32 distance;

	if (!memcmp(text, nop2, sizeof(nop2)))
		return text + sizeof(nop2);
	if (!memcmp(text, nop5, sizeof(nop5)))
		return text + sizeof(nop5);
	switch (READ_ONCE(*text)) {
	case JMP8_INSN_OPCODE:
		return text + JMP8_INSN_SIZE + (s8)text[1];
	case CALL_INSN_OPCODE:
		int3_emulate_push(regs, (unsigned long)text + CALL_INSN_SIZE);
		fallthrough;
	case JMP32_INSN_OPCODE:
		memcpy(&distance, text + 1, sizeof(distance));
		return text + JMP32_INSN_SIZE + distance;
	default:
		return text;
	}
}

static int on_trap(struct notifier_block *block, unsigned long reason, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	u8 *text;

	if (reason != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	text = (u8 *)regs->ip - INT3_INSN_SIZE;
	if (READ_ONCE(*text) == INT3_INSN_OPCODE)
		return NOTIFY_DONE;

	touch_text(text);
	regs->ip = (unsigned long)step_over(regs, text);
	repairs++;
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = on_trap };

static int __init stale_int3_init(void)
{
	return register_die_notifier(&notifier);
}
module_init(stale_int3_init);

MODULE_DESCRIPTION("Gets past breakpoints that exist only in QEMU's translation cache");
MODULE_LICENSE("GPL");

/* SPDX-License-Identifier: GPL-2.0-only */
/* Call frame information: how to find the caller's registers at each address of a binary. */
#ifndef PP_STACK_UNWIND_CFI_H
#define PP_STACK_UNWIND_CFI_H

#include "stack/elf/image.h"
#include "stack/unwind/abi.h"

/* How a register of the caller is recovered. These are DWARF's register rules. */
enum pp_reg_rule_kind {
	PP_AT_CFA, /* stored at the CFA plus @offset */
	PP_FROM_CFA, /* the CFA plus @offset */
	PP_FROM_REG, /* register @base plus @offset */
	PP_AT_REG, /* stored at register @base plus @offset */
	PP_BY_EXPRESSION,
};

struct pp_reg_rule {
	uint16_t kind; /* enum pp_reg_rule_kind */
	uint16_t reg; /* the register that it restores */
	uint16_t base;
	uint16_t nr_ops;
	union {
		int64_t offset;
		const Dwarf_Op *ops; /* libdw's, which last as long as the tables */
	};
};

/* One row of the table. Other registers keep their values. Compared as bytes: leave no padding. */
struct pp_rule {
	struct pp_reg_rule cfa; /* the canonical frame address: the stack pointer before the call */
	uint8_t return_reg;
	bool plain; /* it only reloads saved registers, and the return address is the last */
	bool outermost; /* there is no caller */
	bool signal; /* the caller was interrupted, so its address is not a return address */
	uint32_t nr_regs;
	struct pp_reg_rule regs[];
};

/* Room to restore every register. */
union pp_rule_draft {
	char room[sizeof(struct pp_rule) + PP_NR_REGS * sizeof(struct pp_reg_rule)];
	struct pp_rule rule;
};

static inline struct pp_reg_rule pp_reg_rule_at_cfa(int reg, int64_t offset)
{
	return (struct pp_reg_rule){ .kind = PP_AT_CFA, .reg = reg, .offset = offset };
}

static inline struct pp_reg_rule pp_reg_rule_from_reg(int reg, uint64_t base, int64_t offset)
{
	return (struct pp_reg_rule){
		.kind = PP_FROM_REG, .reg = reg, .base = MIN(base, UINT8_MAX), .offset = offset
	};
}

static inline struct pp_reg_rule pp_reg_rule_at_reg(int reg, uint8_t base, int64_t offset)
{
	return (struct pp_reg_rule){
		.kind = PP_AT_REG, .reg = reg, .base = base, .offset = offset
	};
}

/* An empty expression fails. */
static inline struct pp_reg_rule pp_reg_rule_lost(int reg)
{
	return (struct pp_reg_rule){ .kind = PP_BY_EXPRESSION, .reg = reg };
}

struct pp_cfi;

/* @dwarf, which may be NULL, supplies .debug_frame. Both arguments must outlive the result. */
struct pp_cfi *pp_cfi_new(struct pp_image *image, Dwarf *dwarf);
void pp_cfi_free(struct pp_cfi *cfi);
/* Frees the rules that were found so far. @image is the one that @cfi was made for. */
void pp_cfi_forget(struct pp_cfi *cfi, const struct pp_image *image);

/* NULL if the tables do not cover @addr. The rule lasts until pp_cfi_forget(). */
const struct pp_rule *pp_cfi_rule(struct pp_cfi *cfi, uint64_t addr);
/* Keeps a rule from elsewhere for as long as those of the tables. */
const struct pp_rule *pp_cfi_intern(struct pp_cfi *cfi, union pp_rule_draft *draft);
/* The start of the function at @addr, or 0 if .eh_frame does not cover it. */
uint64_t pp_cfi_function(struct pp_cfi *cfi, uint64_t addr);
/* The start of the last function at or below @addr that .eh_frame describes, or 0. */
uint64_t pp_cfi_floor(const struct pp_cfi *cfi, uint64_t addr);
/* The start of the first one above @addr, or UINT64_MAX. */
uint64_t pp_cfi_ceiling(const struct pp_cfi *cfi, uint64_t addr);

#endif

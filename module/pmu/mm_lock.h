/* SPDX-License-Identifier: GPL-2.0-only */
/* The mmap lock, for a sample event, which cannot know what locks its caller holds. */
#ifndef PP_MM_LOCK_H
#define PP_MM_LOCK_H

struct mm_struct;

void pp_mm_lock_init(void);
void pp_mm_lock_exit(void);

/* Returns the current task's mm, locked for reading, or NULL. Both need interrupts off. */
struct mm_struct *pp_mm_trylock(void);
void pp_mm_unlock(struct mm_struct *mm);

#endif

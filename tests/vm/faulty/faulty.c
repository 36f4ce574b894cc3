// SPDX-License-Identifier: GPL-2.0-only
/* Commits the fault named by its parameter, to show that the guests notice each kind. */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>

static char *fault = "";
module_param(fault, charp, 0);

static void use_after_free(void)
{
	char *block = kzalloc(64, GFP_KERNEL), *stale = block;

	OPTIMIZER_HIDE_VAR(stale);
	kfree(block);
	pr_info("read %d\n", READ_ONCE(*stale));
}

static void take_both(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static void invert_locks(void)
{
	static DEFINE_MUTEX(first);
	static DEFINE_MUTEX(second);

	take_both(&first, &second);
	take_both(&second, &first);
}

/* Many blocks, as a stale copy of its address hides any one of them from kmemleak. */
static void leak(void)
{
	for (int i = 0; i < 32; i++) {
		void *block = kzalloc(64, GFP_KERNEL);

		OPTIMIZER_HIDE_VAR(block);
	}
}

static int __init faulty_init(void)
{
	WARN_ON(!strcmp(fault, "warning"));
	if (!strcmp(fault, "use-after-free"))
		use_after_free();
	if (!strcmp(fault, "inversion"))
		invert_locks();
	if (!strcmp(fault, "leak"))
		leak();
	return 0;
}
module_init(faulty_init);

MODULE_DESCRIPTION("Deliberate faults for testing the guest runner");
MODULE_LICENSE("GPL");

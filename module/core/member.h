/* SPDX-License-Identifier: GPL-2.0-only */
/* Which tasks are in which contexts. The key is the task, because exec can change its tid. */
#ifndef PP_MEMBER_H
#define PP_MEMBER_H

#include <linux/hash.h>
#include <linux/llist.h>
#include <linux/rculist.h>

#include "core/context.h"

#define PP_MEMBER_BITS 14

/* It holds no reference: it goes at the task's last switch, or before the context does. */
struct pp_member {
	struct hlist_node hash_node;
	const struct task_struct *task;
	struct pp_context *context;
	/* Not counted until the task's next exec. */
	bool dormant;
	union {
		struct list_head context_node;
		struct llist_node free_node;
	};
};

extern struct hlist_head pp_members[1 << PP_MEMBER_BITS];

#define pp_member_follow(link) rcu_dereference_check(link, rcu_read_lock_sched_held())

static __always_inline struct pp_member *pp_member_seek(struct hlist_node *node,
							const struct task_struct *task)
{
	for (; node; node = pp_member_follow(hlist_next_rcu(node))) {
		struct pp_member *member = hlist_entry(node, struct pp_member, hash_node);

		if (member->task == task)
			return member;
	}
	return NULL;
}

static __always_inline struct pp_member *pp_member_first(const struct task_struct *task)
{
	struct hlist_head *bucket = &pp_members[hash_ptr(task, PP_MEMBER_BITS)];

	return pp_member_seek(pp_member_follow(hlist_first_rcu(bucket)), task);
}

static __always_inline struct pp_member *pp_member_next(struct pp_member *member)
{
	return pp_member_seek(pp_member_follow(hlist_next_rcu(&member->hash_node)), member->task);
}

/* Needs RCU, or interrupts off. The member may leave in the body. */
#define pp_for_each_membership(member, task) \
	for (member = pp_member_first(task); member; member = pp_member_next(member))

/* Memory for a later pp_member_join_with(). Free what is not used with kfree(). May sleep. */
struct pp_member *pp_member_alloc(void);
/* Tops up the memory for forks, which cannot always allocate. May sleep. */
void pp_members_reserve(void);

/*
 * Nothing happens to a task that has joined or is excluded, and a failure is counted as missed. If
 * the task may be running, the caller then tells its CPU. The second form and leaving are safe
 * under the scheduler's locks; that form clears *@spare if it takes it.
 */
void pp_member_join(struct pp_context *context, const struct task_struct *task, bool dormant);
void pp_member_join_with(struct pp_context *context, const struct task_struct *task, bool dormant,
			 struct pp_member **spare);
void pp_member_leave(struct pp_member *member);

/* Removes every member and admits no more. May sleep. */
void pp_members_close(struct pp_context *context);

unsigned int pp_members_count(void);
u64 pp_members_missed(void);
void pp_members_exit(void);

#endif

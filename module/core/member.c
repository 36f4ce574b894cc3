// SPDX-License-Identifier: GPL-2.0-only
#include "core/member.h"

#include <linux/irq_work.h>
#include <linux/sched.h>
#include <linux/slab.h>

/* How many forks may happen before a worker gets to run, where a fork cannot allocate. */
#define PP_RESERVE (IS_ENABLED(CONFIG_PREEMPT_RT) ? 4096 : 64)

struct hlist_head pp_members[1 << PP_MEMBER_BITS] __read_mostly;

/* Nests inside the scheduler's and perf's locks, so its holder neither allocates nor wakes. */
static DEFINE_RAW_SPINLOCK(pp_members_lock);
static atomic_t pp_live;
static u64 pp_missed;

static LLIST_HEAD(pp_unlinked);
static LLIST_HEAD(pp_reserve); /* taken from under pp_members_lock */
static atomic_t pp_reserved;

struct pp_member *pp_member_alloc(void)
{
	return kmalloc(sizeof(struct pp_member), GFP_KERNEL);
}

void pp_members_reserve(void)
{
	while (atomic_read(&pp_reserved) < PP_RESERVE) {
		struct pp_member *member = pp_member_alloc();

		if (!member)
			return;
		llist_add(&member->free_node, &pp_reserve);
		atomic_inc(&pp_reserved);
	}
}

static unsigned int pp_free_all(struct llist_node *list)
{
	struct pp_member *member, *next;
	unsigned int count = 0;

	llist_for_each_entry_safe(member, next, list, free_node) {
		kfree(member);
		count++;
	}
	return count;
}

static void pp_free_unlinked(struct work_struct *work)
{
	struct llist_node *unlinked = llist_del_all(&pp_unlinked);

	if (!unlinked)
		return;
	synchronize_rcu();
	atomic_sub(pp_free_all(unlinked), &pp_live);
}

static void pp_refill(struct work_struct *work)
{
	pp_members_reserve();
}

static DECLARE_WORK(pp_free_work, pp_free_unlinked);
static DECLARE_WORK(pp_refill_work, pp_refill);

static void pp_wake_workers(struct irq_work *work)
{
	if (!llist_empty(&pp_unlinked))
		schedule_work(&pp_free_work);
	if (atomic_read(&pp_reserved) < PP_RESERVE)
		queue_work(system_highpri_wq, &pp_refill_work);
}

static struct irq_work pp_wake_work = IRQ_WORK_INIT_HARD(pp_wake_workers);

static struct pp_member *pp_take_memory(struct pp_member **spare)
{
	struct pp_member *member = *spare;
	struct llist_node *node;

	lockdep_assert_held(&pp_members_lock);
	*spare = NULL;
	if (member)
		return member;
	node = llist_del_first(&pp_reserve);
	if (node)
		atomic_dec(&pp_reserved);
	irq_work_queue(&pp_wake_work);
	return node ? llist_entry(node, struct pp_member, free_node) : NULL;
}

static void pp_member_unlink(struct pp_member *member)
{
	lockdep_assert_held(&pp_members_lock);
	/* The task's exit may race with the closing of the context. */
	if (hlist_unhashed(&member->hash_node))
		return;
	hlist_del_init_rcu(&member->hash_node);
	list_del(&member->context_node);
	WRITE_ONCE(member->context->threads, member->context->threads - 1);
	if (llist_add(&member->free_node, &pp_unlinked))
		irq_work_queue(&pp_wake_work);
}

static void pp_member_link(struct pp_member *member)
{
	struct pp_context *context = member->context;

	lockdep_assert_held(&pp_members_lock);
	hlist_add_head_rcu(&member->hash_node, &pp_members[hash_ptr(member->task, PP_MEMBER_BITS)]);
	list_add(&member->context_node, &context->members);
	WRITE_ONCE(context->threads, context->threads + 1);
	atomic_inc(&pp_live);
	/*
	 * Pairs with the barrier in schedule(): either the task's last switch sees the member,
	 * or we see that the task is exiting.
	 */
	smp_mb();
	if (READ_ONCE(member->task->flags) & PF_EXITING)
		pp_member_unlink(member);
	else
		WRITE_ONCE(context->threads_seen, context->threads_seen + 1);
}

void pp_member_join_with(struct pp_context *context, const struct task_struct *task, bool dormant,
			 struct pp_member **spare)
{
	struct pp_member *member;
	unsigned int limited = 0;
	unsigned long flags;

	raw_spin_lock_irqsave(&pp_members_lock, flags);
	if (context->closed || task->signal == context->excluded)
		goto unlock;
	pp_for_each_membership(member, task) {
		if (member->context == context)
			goto unlock;
		limited += member->context->limited;
	}
	if (!context->limited || limited < PARPROF_CONTEXTS_PER_TASK)
		member = pp_take_memory(spare);
	if (member) {
		*member =
			(struct pp_member){ .task = task, .context = context, .dormant = dormant };
		pp_member_link(member);
	} else {
		WRITE_ONCE(context->missed, context->missed + 1);
		WRITE_ONCE(pp_missed, pp_missed + 1);
	}
unlock:
	raw_spin_unlock_irqrestore(&pp_members_lock, flags);
}

void pp_member_join(struct pp_context *context, const struct task_struct *task, bool dormant)
{
	struct pp_member *spare = NULL;

	/* Probes may run with preemption off, and then PREEMPT_RT allows no allocation at all. */
	if (!IS_ENABLED(CONFIG_PREEMPT_RT) || preemptible())
		spare = kmalloc(sizeof(*spare), GFP_ATOMIC | __GFP_NOWARN);
	pp_member_join_with(context, task, dormant, &spare);
	kfree(spare);
}

void pp_member_leave(struct pp_member *member)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&pp_members_lock, flags);
	pp_member_unlink(member);
	raw_spin_unlock_irqrestore(&pp_members_lock, flags);
}

void pp_members_close(struct pp_context *context)
{
	struct pp_member *member;

	might_sleep();
	do {
		raw_spin_lock_irq(&pp_members_lock);
		context->closed = true;
		member =
			list_first_entry_or_null(&context->members, struct pp_member, context_node);
		if (member)
			pp_member_unlink(member);
		raw_spin_unlock_irq(&pp_members_lock);
		cond_resched();
	} while (member);
}

unsigned int pp_members_count(void)
{
	return atomic_read(&pp_live);
}

u64 pp_members_missed(void)
{
	return READ_ONCE(pp_missed);
}

void pp_members_exit(void)
{
	irq_work_sync(&pp_wake_work);
	cancel_work_sync(&pp_refill_work);
	flush_work(&pp_free_work);
	pp_free_all(llist_del_all(&pp_reserve));
	WARN_ON(pp_members_count());
}

// SPDX-License-Identifier: GPL-2.0-only
#include "netlink/netlink.h"

#include <linux/cgroup.h>
#include <linux/module.h>
#include <net/genetlink.h>

#include "compat.h"
#include "core/member.h"
#include "core/registry.h"
#include "netlink/target.h"
#include "pmu/pmu.h"

#define PP_FEATURES                                                                      \
	(PARPROF_FEATURE_CGROUP | PARPROF_FEATURE_NOTE | PARPROF_FEATURE_EXCLUDE_OWNER | \
	 PARPROF_FEATURE_SAMPLE_CONTEXT |                                                \
	 (PP_HAVE_FAULT_TRACEPOINTS ? PARPROF_FEATURE_FAULTS : 0))

/* An attribute's length, with its header, has 16 bits. */
#define PP_MAX_LEVELS ((U16_MAX - NLA_HDRLEN) / sizeof(u64))
#define PP_ROOM_FOR_SMALL_ATTRIBUTES 512

static struct genl_family pp_family;

static bool pp_is_privileged(const struct sk_buff *request)
{
	return netlink_capable(request, CAP_PERFMON) || netlink_capable(request, CAP_SYS_ADMIN);
}

static int pp_put_u64(struct sk_buff *message, enum parprof_attribute type, u64 value)
{
	return nla_put_u64_64bit(message, type, value, PARPROF_A_PAD);
}

static size_t pp_reply_size(void)
{
	return PP_ROOM_FOR_SMALL_ATTRIBUTES + (nr_cpu_ids + 1) * sizeof(u64);
}

static int pp_put_info(struct sk_buff *message, void *data)
{
	const struct sk_buff *request = data;

	if (nla_put_u32(message, PARPROF_A_ABI, PARPROF_ABI_VERSION) ||
	    nla_put_string(message, PARPROF_A_VERSION, PP_MODULE_VERSION) ||
	    pp_put_u64(message, PARPROF_A_FEATURES, PP_FEATURES) ||
	    pp_put_u64(message, PARPROF_A_EVENTS, pp_pmu_events()) ||
	    nla_put_u32(message, PARPROF_A_PMU_TYPE, pp_pmu_type()))
		return -EMSGSIZE;
	if (pp_is_privileged(request) &&
	    (nla_put_u32(message, PARPROF_A_CONTEXTS, pp_contexts_count()) ||
	     nla_put_u32(message, PARPROF_A_MEMBERS, pp_members_count()) ||
	     pp_put_u64(message, PARPROF_A_MISSED, pp_members_missed())))
		return -EMSGSIZE;
	return 0;
}

static bool pp_put_snapshot(struct sk_buff *message, const struct pp_snapshot *snapshot)
{
	size_t levels = min_t(size_t, snapshot->level_count, PP_MAX_LEVELS);

	return pp_put_u64(message, PARPROF_A_START, snapshot->start) ||
	       pp_put_u64(message, PARPROF_A_NOW, snapshot->now) ||
	       nla_put_u32(message, PARPROF_A_LEVEL, snapshot->level) ||
	       nla_put_64bit(message, PARPROF_A_LEVEL_TIMES, levels * sizeof(u64),
			     snapshot->level_ns, PARPROF_A_PAD) ||
	       pp_put_u64(message, PARPROF_A_SWITCHES, snapshot->switches) ||
	       pp_put_u64(message, PARPROF_A_CGROUP_SWITCHES, snapshot->cgroup_switches);
}

static int pp_put_context(struct sk_buff *message, void *data)
{
	struct pp_context *context = data;
	struct pp_snapshot *snapshot = pp_context_snapshot(context);
	bool full;

	if (!snapshot)
		return -ENOMEM;
	full = pp_put_u64(message, PARPROF_A_ID, context->id) ||
	       nla_put_u32(message, PARPROF_A_SCOPE, context->scope) ||
	       nla_put_u32(message, PARPROF_A_OWNER, task_tgid_vnr(context->owner)) ||
	       pp_put_snapshot(message, snapshot) ||
	       nla_put_u32(message, PARPROF_A_THREADS, READ_ONCE(context->threads)) ||
	       pp_put_u64(message, PARPROF_A_THREADS_SEEN, READ_ONCE(context->threads_seen)) ||
	       pp_put_u64(message, PARPROF_A_MISSED, READ_ONCE(context->missed)) ||
	       (context->cgroup &&
		pp_put_u64(message, PARPROF_A_CGROUP_ID, cgroup_id(context->cgroup)));
	kfree(snapshot);
	return full ? -EMSGSIZE : 0;
}

/* Appends the answer to @request, which @put fills in, or else leaves @message as it was. */
static int pp_put_answer(struct sk_buff *message, u32 portid, const struct nlmsghdr *request,
			 int flags, int (*put)(struct sk_buff *, void *), void *data)
{
	const struct genlmsghdr *asked = nlmsg_data(request);
	void *header =
		genlmsg_put(message, portid, request->nlmsg_seq, &pp_family, flags, asked->cmd);
	int err = header ? put(message, data) : -EMSGSIZE;

	if (err)
		genlmsg_cancel(message, header);
	else
		genlmsg_end(message, header);
	return err;
}

static int pp_reply(struct genl_info *info, int (*put)(struct sk_buff *, void *), void *data)
{
	struct sk_buff *message = genlmsg_new(pp_reply_size(), GFP_KERNEL);
	int err;

	if (!message)
		return -ENOMEM;
	err = pp_put_answer(message, info->snd_portid, info->nlhdr, 0, put, data);
	if (!err)
		return genlmsg_reply(message, info);
	nlmsg_free(message);
	return err;
}

static int pp_get_info(struct sk_buff *request, struct genl_info *info)
{
	return pp_reply(info, pp_put_info, request);
}

static int pp_new_context(struct sk_buff *request, struct genl_info *info)
{
	struct pp_context *context;
	int err;

	if (!pp_is_privileged(request))
		return -EPERM;
	context = pp_target_create(info);
	if (IS_ERR(context))
		return PTR_ERR(context);
	err = pp_reply(info, pp_put_context, context);
	if (err)
		pp_target_destroy(genl_info_net(info), info->snd_portid, context->id);
	pp_context_put(context);
	return err;
}

static int pp_requested_id(const struct sk_buff *request, struct genl_info *info, u64 *id)
{
	if (!pp_is_privileged(request))
		return -EPERM;
	if (GENL_REQ_ATTR_CHECK(info, PARPROF_A_ID))
		return -EINVAL;
	*id = nla_get_u64(info->attrs[PARPROF_A_ID]);
	return *id ? 0 : -ESRCH;
}

static int pp_del_context(struct sk_buff *request, struct genl_info *info)
{
	u64 id;
	int err = pp_requested_id(request, info, &id);

	if (err)
		return err;
	return pp_target_destroy(genl_info_net(info), info->snd_portid, id) ? 0 : -ESRCH;
}

static int pp_get_context(struct sk_buff *request, struct genl_info *info)
{
	struct pp_context *context;
	u64 id;
	int err = pp_requested_id(request, info, &id);

	if (err)
		return err;
	context = pp_context_find(id);
	if (!context)
		return -ESRCH;
	err = pp_reply(info, pp_put_context, context);
	pp_context_put(context);
	return err;
}

static int pp_start_dump(struct netlink_callback *dump)
{
	if (!pp_is_privileged(dump->skb))
		return -EPERM;
	if (nlmsg_attrlen(dump->nlh, GENL_HDRLEN) > 0) {
		NL_SET_ERR_MSG(dump->extack, "a dump takes no attribute");
		return -EINVAL;
	}
	dump->min_dump_alloc = pp_reply_size();
	return 0;
}

static int pp_dump_contexts(struct sk_buff *message, struct netlink_callback *dump)
{
	long *next_id = &dump->args[0];
	struct pp_context *context;
	int err = 0;

	while (!err && (context = pp_context_next(*next_id))) {
		err = pp_put_answer(message, NETLINK_CB(dump->skb).portid, dump->nlh, NLM_F_MULTI,
				    pp_put_context, context);
		if (!err)
			*next_id = context->id + 1;
		pp_context_put(context);
	}
	return message->len ?: err;
}

static const struct nla_policy pp_new_policy[] = {
	[PARPROF_A_SCOPE] = NLA_POLICY_MAX(NLA_U32, PARPROF_SCOPE_SYSTEM),
	[PARPROF_A_FLAGS] = NLA_POLICY_MASK(NLA_U32, PARPROF_F_ON_EXEC | PARPROF_F_EXCLUDE_OWNER),
	[PARPROF_A_PIDS] = { .type = NLA_BINARY },
	[PARPROF_A_CGROUP_FD] = { .type = NLA_U32 },
};

static const struct nla_policy pp_id_policy[] = {
	[PARPROF_A_ID] = { .type = NLA_U64 },
};

/* GENL_ADMIN_PERM would ask for CAP_NET_ADMIN, so the handlers check. No policy rejects all. */
static const struct genl_ops pp_ops[] = {
	{
		.cmd = PARPROF_CMD_GET_INFO,
		.doit = pp_get_info,
	},
	{
		.cmd = PARPROF_CMD_NEW_CONTEXT,
		.doit = pp_new_context,
		.policy = pp_new_policy,
		.maxattr = ARRAY_SIZE(pp_new_policy) - 1,
	},
	{
		.cmd = PARPROF_CMD_DEL_CONTEXT,
		.doit = pp_del_context,
		.policy = pp_id_policy,
		.maxattr = ARRAY_SIZE(pp_id_policy) - 1,
	},
	{
		.cmd = PARPROF_CMD_GET_CONTEXT,
		.doit = pp_get_context,
		.start = pp_start_dump,
		.dumpit = pp_dump_contexts,
		.policy = pp_id_policy,
		.maxattr = ARRAY_SIZE(pp_id_policy) - 1,
	},
};

static struct genl_family pp_family __ro_after_init = {
	.name = PARPROF_GENL_NAME,
	.version = PARPROF_ABI_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = pp_ops,
	.n_ops = ARRAY_SIZE(pp_ops),
};

static int pp_on_socket_event(struct notifier_block *block, unsigned long event, void *data)
{
	const struct netlink_notify *socket = data;

	if (event == NETLINK_URELEASE && socket->protocol == NETLINK_GENERIC)
		pp_target_destroy(socket->net, socket->portid, PP_ALL_TARGETS);
	return NOTIFY_DONE;
}

static struct notifier_block pp_socket_notifier = { .notifier_call = pp_on_socket_event };

int __init pp_netlink_init(void)
{
	int err = netlink_register_notifier(&pp_socket_notifier);

	if (err)
		return err;
	err = genl_register_family(&pp_family);
	if (err)
		netlink_unregister_notifier(&pp_socket_notifier);
	return err;
}

void pp_netlink_exit(void)
{
	genl_unregister_family(&pp_family);
	netlink_unregister_notifier(&pp_socket_notifier);
}

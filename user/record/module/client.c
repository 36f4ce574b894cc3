// SPDX-License-Identifier: GPL-2.0-only
#include "record/module/client.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

/* An attribute's length, header included, has 16 bits. */
#define MAX_PIDS ((UINT16_MAX - NLA_HDRLEN) / sizeof(pid_t))
#define ROOM_FOR_SMALL_ATTRIBUTES 256

struct ppnl {
	struct nl_sock *socket;
	int family;
	uint64_t features;
};

typedef int (*reply_fn)(struct nlattr **attrs, void *data);

struct netlink_exchange {
	reply_fn on_reply;
	void *data;
	int error;
	bool done;
};

struct context_visitor {
	void (*visit)(const struct ppnl_context *context, void *data);
	void *data;
};

static int errno_of(int libnl_error)
{
	switch (-libnl_error) {
	case NLE_OBJ_NOTFOUND:
	case NLE_PROTO_MISMATCH:
	case NLE_AF_NOSUPPORT:
		return -ENOENT;
	case NLE_NOMEM:
		return -ENOMEM;
	case NLE_PERM:
	case NLE_NOACCESS:
		return -EPERM;
	default:
		return -EIO;
	}
}

static uint32_t get_u32(const struct nlattr *attr)
{
	return attr && nla_len(attr) == sizeof(uint32_t) ? nla_get_u32(attr) : 0;
}

static uint64_t get_u64(const struct nlattr *attr)
{
	return attr && nla_len(attr) == sizeof(uint64_t) ? nla_get_u64(attr) : 0;
}

/* A bad reply does not end the exchange: what follows it must not be left for the next one. */
static int on_valid(struct nl_msg *message, void *data)
{
	struct nlattr *attrs[PARPROF_A_MAX + 1];
	struct netlink_exchange *exchange = data;

	if (exchange->error || !exchange->on_reply)
		return NL_OK;
	if (genlmsg_parse(nlmsg_hdr(message), 0, attrs, PARPROF_A_MAX, NULL) < 0)
		exchange->error = -EBADMSG;
	else
		exchange->error = exchange->on_reply(attrs, exchange->data);
	return NL_OK;
}

static int on_end(struct nl_msg *message, void *data)
{
	struct netlink_exchange *exchange = data;

	exchange->done = true;
	return NL_STOP;
}

/* libnl's own error numbers are coarser than the kernel's, so take the kernel's. */
static int on_error(struct sockaddr_nl *peer, struct nlmsgerr *error, void *data)
{
	struct netlink_exchange *exchange = data;

	exchange->error = error->error;
	exchange->done = true;
	return NL_STOP;
}

static struct nl_msg *request(struct ppnl *client, enum parprof_command command, int flags,
			      size_t payload)
{
	struct nl_msg *message = nlmsg_alloc_size(ROOM_FOR_SMALL_ATTRIBUTES + payload);

	if (message && !genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, client->family, 0, flags,
				    command, PARPROF_ABI_VERSION)) {
		nlmsg_free(message);
		return NULL;
	}
	return message;
}

static struct nl_msg *request_by_id(struct ppnl *client, enum parprof_command command, uint64_t id)
{
	struct nl_msg *message = request(client, command, 0, 0);

	if (message && nla_put_u64(message, PARPROF_A_ID, id) < 0) {
		nlmsg_free(message);
		return NULL;
	}
	return message;
}

/* Sends and frees @message, which is NULL if it could not be built. */
static int transact(struct ppnl *client, struct nl_msg *message, reply_fn on_reply, void *data)
{
	struct netlink_exchange exchange = { .on_reply = on_reply, .data = data };
	struct nl_cb *callbacks;
	int err;

	if (!message)
		return -ENOMEM;
	callbacks = nl_socket_get_cb(client->socket);
	nl_cb_set(callbacks, NL_CB_VALID, NL_CB_CUSTOM, on_valid, &exchange);
	nl_cb_set(callbacks, NL_CB_ACK, NL_CB_CUSTOM, on_end, &exchange);
	nl_cb_set(callbacks, NL_CB_FINISH, NL_CB_CUSTOM, on_end, &exchange);
	nl_cb_err(callbacks, NL_CB_CUSTOM, on_error, &exchange);

	err = nl_send_auto(client->socket, message);
	while (err >= 0 && !exchange.done)
		err = nl_recvmsgs(client->socket, callbacks);
	nl_cb_put(callbacks);
	nlmsg_free(message);
	return exchange.done ? exchange.error : errno_of(err);
}

static int parse_info(struct nlattr **attrs, void *data)
{
	struct ppnl_info *info = data;

	info->abi = get_u32(attrs[PARPROF_A_ABI]);
	if (attrs[PARPROF_A_VERSION])
		nla_strlcpy(info->version, attrs[PARPROF_A_VERSION], sizeof(info->version));
	info->features = get_u64(attrs[PARPROF_A_FEATURES]);
	info->events = get_u64(attrs[PARPROF_A_EVENTS]);
	info->pmu_type = get_u32(attrs[PARPROF_A_PMU_TYPE]);
	info->privileged = attrs[PARPROF_A_CONTEXTS];
	info->contexts = get_u32(attrs[PARPROF_A_CONTEXTS]);
	info->members = get_u32(attrs[PARPROF_A_MEMBERS]);
	info->missed = get_u64(attrs[PARPROF_A_MISSED]);
	return 0;
}

static int parse_id(struct nlattr **attrs, void *data)
{
	uint64_t *id = data;

	*id = get_u64(attrs[PARPROF_A_ID]);
	return *id ? 0 : -EBADMSG;
}

static int parse_context(struct nlattr **attrs, void *data)
{
	const struct nlattr *times = attrs[PARPROF_A_LEVEL_TIMES];
	uint32_t count = times ? nla_len(times) / sizeof(uint64_t) : 0;
	struct ppnl_context *context = data;
	uint64_t *level_ns;

	if (!count)
		return -EBADMSG;
	level_ns = reallocarray(context->level_ns, count, sizeof(*level_ns));
	if (!level_ns)
		return -ENOMEM;
	memcpy(level_ns, nla_data(times), count * sizeof(*level_ns));
	*context = (struct ppnl_context){
		.id = get_u64(attrs[PARPROF_A_ID]),
		.scope = get_u32(attrs[PARPROF_A_SCOPE]),
		.owner = get_u32(attrs[PARPROF_A_OWNER]),
		.cgroup_id = get_u64(attrs[PARPROF_A_CGROUP_ID]),
		.start_ns = get_u64(attrs[PARPROF_A_START]),
		.now_ns = get_u64(attrs[PARPROF_A_NOW]),
		.level = get_u32(attrs[PARPROF_A_LEVEL]),
		.level_count = count,
		.level_ns = level_ns,
		.switches = get_u64(attrs[PARPROF_A_SWITCHES]),
		.cgroup_switches = get_u64(attrs[PARPROF_A_CGROUP_SWITCHES]),
		.threads = get_u32(attrs[PARPROF_A_THREADS]),
		.threads_seen = get_u64(attrs[PARPROF_A_THREADS_SEEN]),
		.missed = get_u64(attrs[PARPROF_A_MISSED]),
	};
	return 0;
}

static int visit_context(struct nlattr **attrs, void *data)
{
	const struct context_visitor *visitor = data;
	struct ppnl_context context = { 0 };
	int err = parse_context(attrs, &context);

	if (!err)
		visitor->visit(&context, visitor->data);
	ppnl_context_clear(&context);
	return err;
}

static int put_target(struct nl_msg *message, const struct ppnl_target *target)
{
	uint32_t flags = (target->on_exec ? PARPROF_F_ON_EXEC : 0) |
			 (target->exclude_owner ? PARPROF_F_EXCLUDE_OWNER : 0);

	if (nla_put_u32(message, PARPROF_A_SCOPE, target->scope) < 0)
		return -1;
	if (flags && nla_put_u32(message, PARPROF_A_FLAGS, flags) < 0)
		return -1;
	if (target->scope == PARPROF_SCOPE_CGROUP)
		return nla_put_u32(message, PARPROF_A_CGROUP_FD, target->cgroup_fd);
	if (target->scope == PARPROF_SCOPE_SYSTEM)
		return 0;
	return nla_put(message, PARPROF_A_PIDS, target->pid_count * sizeof(pid_t), target->pids);
}

static int connect_to_module(struct ppnl *client, struct ppnl_info *info)
{
	int err;

	client->socket = nl_socket_alloc();
	if (!client->socket)
		return -ENOMEM;
	err = genl_connect(client->socket);
	if (err < 0)
		return errno_of(err);
	/* libnl shrinks the buffers to 32 KiB, which is less than the longest list of pids. */
	nl_socket_set_buffer_size(client->socket, 2 * UINT16_MAX, 2 * UINT16_MAX);
	client->family = genl_ctrl_resolve(client->socket, PARPROF_GENL_NAME);
	if (client->family < 0)
		return errno_of(client->family);
	err = ppnl_info(client, info);
	if (err)
		return err;
	client->features = info->features;
	return info->abi == PARPROF_ABI_VERSION ? 0 : -EPROTONOSUPPORT;
}

int ppnl_open(struct ppnl **client, struct ppnl_info *info)
{
	struct ppnl_info found = { 0 };
	int err;

	*client = calloc(1, sizeof(**client));
	err = *client ? connect_to_module(*client, &found) : -ENOMEM;
	if (err) {
		ppnl_close(*client);
		*client = NULL;
	}
	if (info)
		*info = found;
	return err;
}

void ppnl_close(struct ppnl *client)
{
	if (!client)
		return;
	nl_socket_free(client->socket);
	free(client);
}

int ppnl_info(struct ppnl *client, struct ppnl_info *info)
{
	*info = (struct ppnl_info){ 0 };
	return transact(client, request(client, PARPROF_CMD_GET_INFO, 0, 0), parse_info, info);
}

int ppnl_create(struct ppnl *client, const struct ppnl_target *target, uint64_t *id)
{
	struct nl_msg *message;

	if (target->pid_count > MAX_PIDS)
		return -E2BIG;
	if (target->exclude_owner && !(client->features & PARPROF_FEATURE_EXCLUDE_OWNER))
		return -EOPNOTSUPP;
	message = request(client, PARPROF_CMD_NEW_CONTEXT, 0, target->pid_count * sizeof(pid_t));
	if (message && put_target(message, target) < 0) {
		nlmsg_free(message);
		return -EMSGSIZE;
	}
	return transact(client, message, parse_id, id);
}

int ppnl_destroy(struct ppnl *client, uint64_t id)
{
	return transact(client, request_by_id(client, PARPROF_CMD_DEL_CONTEXT, id), NULL, NULL);
}

int ppnl_get(struct ppnl *client, uint64_t id, struct ppnl_context *context)
{
	return transact(client, request_by_id(client, PARPROF_CMD_GET_CONTEXT, id), parse_context,
			context);
}

void ppnl_context_clear(struct ppnl_context *context)
{
	free(context->level_ns);
	*context = (struct ppnl_context){ 0 };
}

int ppnl_dump(struct ppnl *client, void (*visit)(const struct ppnl_context *context, void *data),
	      void *data)
{
	struct context_visitor visitor = { .visit = visit, .data = data };

	return transact(client, request(client, PARPROF_CMD_GET_CONTEXT, NLM_F_DUMP, 0),
			visit_context, &visitor);
}

int ppnl_event_attr(const struct ppnl_info *info, const char *name, uint64_t context,
		    const struct parprof_note *note, struct perf_event_attr *attr)
{
	const struct ppnl_event *event = ppnl_event_find(name);

	if (!event)
		return -ENOENT;
	if (!(info->events & (1ULL << event->number)))
		return -EOPNOTSUPP;
	*attr = (struct perf_event_attr){
		.size = sizeof(*attr),
		.type = info->pmu_type,
		.config = event->number,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
	if (event->kind == PARPROF_KIND_TIME || info->features & PARPROF_FEATURE_SAMPLE_CONTEXT)
		attr->config1 = context;
	if (event->kind == PARPROF_KIND_SAMPLE)
		attr->config2 = (uintptr_t)note;
	return 0;
}

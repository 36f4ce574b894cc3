/* SPDX-License-Identifier: GPL-2.0-only */
/* Contexts that a netlink socket has made, and owns. All of these may sleep. */
#ifndef PP_TARGET_H
#define PP_TARGET_H

#include <linux/types.h>

struct genl_info;
struct net;

/* Makes the context that @request describes. Returns a reference besides the socket's own. */
struct pp_context *pp_target_create(struct genl_info *request);

#define PP_ALL_TARGETS 0

/* Drops the socket's context @id, or PP_ALL_TARGETS. Returns whether there was any. */
bool pp_target_destroy(const struct net *net, u32 portid, u64 id);

#endif

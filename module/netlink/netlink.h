/* SPDX-License-Identifier: GPL-2.0-only */
/* The generic netlink family. uapi/parprof.h describes it. */
#ifndef PP_NETLINK_H
#define PP_NETLINK_H

#define PP_MODULE_VERSION "1.0.0"

int pp_netlink_init(void);
void pp_netlink_exit(void);

#endif

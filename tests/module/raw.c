// SPDX-License-Identifier: GPL-2.0-only
/* Netlink requests that the client would never send. */
#include "lab.h"

#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

void raw_put(struct raw_request *request, uint16_t type, const void *data, uint16_t length)
{
	struct nlattr header = { NLA_HDRLEN + length, type };
	uint8_t *at = request->attributes + request->length;

	request->length += NLA_ALIGN(header.nla_len);
	must(request->length <= sizeof(request->attributes));
	memcpy(at, &header, sizeof(header));
	memcpy(at + NLA_HDRLEN, data, length);
}

static int read_answer(int fd)
{
	static union {
		struct nlmsghdr header;
		char bytes[65536];
	} buffer;

	for (;;) {
		int left = (int)recv(fd, &buffer, sizeof(buffer), 0);

		must(left > 0);
		for (struct nlmsghdr *each = &buffer.header; nlmsg_ok(each, left);
		     each = nlmsg_next(each, &left)) {
			if (each->nlmsg_type == NLMSG_ERROR || each->nlmsg_type == NLMSG_DONE)
				return *(int *)nlmsg_data(each);
		}
	}
}

int raw_send(const struct raw_request *request)
{
	struct nl_sock *socket = nl_socket_alloc();
	struct nl_msg *message = nlmsg_alloc();
	int family, answer;

	must(socket && message && !genl_connect(socket));
	family = genl_ctrl_resolve(socket, PARPROF_GENL_NAME);
	must(family > 0 && genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0,
				       request->flags, request->command, PARPROF_ABI_VERSION));
	must(!nlmsg_append(message, (void *)request->attributes, request->length, 0));
	must(nl_send_auto(socket, message) > 0);
	answer = read_answer(nl_socket_get_fd(socket));
	nlmsg_free(message);
	nl_socket_free(socket);
	return answer;
}

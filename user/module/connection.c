// SPDX-License-Identifier: LGPL-2.1-or-later
/* Requests and answers on a generic netlink socket. */
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include "base/util.h"
#include "module/connection.h"

/* The kernel makes the parts of a dump no larger than this. */
#define RECEIVE_BYTES 32768
#define REQUEST_BYTES (2 * FPMODE_RULES_BYTES)

struct module {
	struct nl_sock *socket;
	int family;
};

struct exchange {
	reply_fn *on_reply;
	void *context;
	struct error *error;
	bool finished;
	int result;
};

bool module_is_loaded(void)
{
	return !access("/sys/module/" FPMODE_GENL_NAME, F_OK);
}

static int netlink_error(int ret, struct error *error)
{
	return error_set(error, ret == -NLE_NOMEM ? -ENOMEM : -EIO,
			 "cannot talk to the module: %s", nl_geterror(ret));
}

static int not_loaded(struct error *error)
{
	return error_set(
		error, -ENOENT,
		"the module is not loaded; as root, run 'fpmode module load'");
}

static int no_netlink(const char *why, struct error *error)
{
	return error_set(
		error, -EACCES,
		"cannot talk to the module, as this process may not use netlink (%s); allow AF_NETLINK, or use --backend=ptrace",
		why);
}

static int connect_to_family(struct module *module, struct error *error)
{
	static const int options[] = { NETLINK_EXT_ACK, NETLINK_CAP_ACK };
	static const int on = 1;
	int ret = genl_connect(module->socket);

	if (ret)
		return no_netlink(nl_geterror(ret), error);
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		setsockopt(nl_socket_get_fd(module->socket), SOL_NETLINK,
			   options[i], &on, sizeof(on));
	nl_socket_set_msg_buf_size(module->socket, RECEIVE_BYTES);

	module->family = genl_ctrl_resolve(module->socket, FPMODE_GENL_NAME);
	if (module->family == -NLE_OBJ_NOTFOUND)
		return not_loaded(error);
	return module->family < 0 ? netlink_error(module->family, error) : 0;
}

int connection_open(struct module **module, struct error *error)
{
	struct module *opened;
	int ret;

	/* Looking up a family that is missing would run modprobe. */
	if (!module_is_loaded())
		return not_loaded(error);
	if (netlink_is_fatal())
		return no_netlink("a seccomp filter would kill it", error);
	opened = calloc(1, sizeof(*opened));
	if (!opened)
		return netlink_error(-NLE_NOMEM, error);
	opened->socket = nl_socket_alloc();
	ret = opened->socket ? connect_to_family(opened, error) :
			       netlink_error(-NLE_NOMEM, error);
	if (ret)
		module_close(opened);
	else
		*module = opened;
	return ret;
}

void module_close(struct module *module)
{
	if (module)
		nl_socket_free(module->socket);
	free(module);
}

struct nl_msg *connection_request(struct module *module,
				  enum fpmode_command command)
{
	struct nl_msg *request = nlmsg_alloc_size(REQUEST_BYTES);

	if (request)
		genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, module->family,
			    0, command == FPMODE_CMD_GET ? NLM_F_DUMP : 0,
			    command, FPMODE_GENL_VERSION);
	return request;
}

/* The extended ACK follows the @offset bytes that hold @ret. */
static int finish(struct exchange *exchange, struct nlmsghdr *header, int ret,
		  int offset)
{
	struct nlattr *text = NULL;

	exchange->finished = true;
	if (!ret || exchange->result)
		return NL_STOP;
	if (header->nlmsg_flags & NLM_F_ACK_TLVS)
		text = nlmsg_find_attr(header, offset, NLMSGERR_ATTR_MSG);
	errno = -ret;
	if (text)
		error_format(exchange->error, "%s", nla_get_string(text));
	else if (ret == -ENOENT)
		error_format(exchange->error, "the module has been unloaded");
	else
		error_format(exchange->error, "the module says: %m");
	exchange->result = ret;
	return NL_STOP;
}

static void take_reply(struct exchange *exchange, struct nlmsghdr *header)
{
	struct nlattr *attributes[FPMODE_A_MAX + 1];
	int ret = genlmsg_parse(header, 0, attributes, FPMODE_A_MAX, NULL);

	exchange->result =
		ret ? netlink_error(ret, exchange->error) :
		      exchange->on_reply(attributes, exchange->context);
}

/*
 * libnl's own dispatch would fold errno values together and drop the one at the
 * end of a dump. After a failure the rest is still read, and ignored.
 */
static int on_message(struct nl_msg *message, void *context)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	struct exchange *exchange = context;
	const int *ret = nlmsg_data(header);

	if (header->nlmsg_type == NLMSG_ERROR)
		return finish(exchange, header, *ret, sizeof(struct nlmsgerr));
	if (header->nlmsg_type == NLMSG_DONE)
		return finish(exchange, header, *ret, sizeof(*ret));
	if (header->nlmsg_type != NLMSG_NOOP && exchange->on_reply &&
	    !exchange->result)
		take_reply(exchange, header);
	return NL_SKIP;
}

int connection_send(struct module *module, struct nl_msg *request,
		    reply_fn *on_reply, void *context, struct error *error)
{
	struct exchange exchange = { on_reply, context, error, false, 0 };
	int ret = request ? nl_send_auto(module->socket, request) : -NLE_NOMEM;

	nlmsg_free(request);
	nl_socket_modify_cb(module->socket, NL_CB_MSG_IN, NL_CB_CUSTOM,
			    on_message, &exchange);
	while (ret >= 0 && !exchange.finished)
		ret = nl_recvmsgs_default(module->socket);
	return ret < 0 ? netlink_error(ret, error) : exchange.result;
}

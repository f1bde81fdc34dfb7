// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * malformed COUNT SEED
 *
 * Sends the module requests about this very process, each with one defect.
 * Every one must be refused, and none may change anything.
 */
#include <linux/fpmode.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <stdio.h>
#include <string.h>

#include "../../unit/unit.h"
#include "common.h"

enum defect {
	NO_DEFECT,
	UNKNOWN_COMMAND,
	OTHER_VERSION,
	RESERVED_FIELD,
	WRONG_DUMP_FLAG,
	SHORT_HEADER,
	FOREIGN_ATTRIBUTE,
	TRAILING_BYTES,
	OVERLONG_ATTRIBUTE,
	NOT_ALONE,
	BAD_CONTENTS, /* the rest depend on the command */
	DEFECTS = BAD_CONTENTS + 8
};

static uint64_t seed;
static int family;
static uint32_t writable[FPREG_COUNT];

static uint32_t below(uint32_t limit)
{
	return next_random(&seed) % limit;
}

static void put_noise(struct nl_msg *message, int type, int length)
{
	unsigned char *data = nla_data(nla_reserve(message, type, length));

	for (int i = 0; i < length; i++)
		data[i] = 1 + below(255);
}

/* Anything but the length of a u32. */
static void put_bad_number(struct nl_msg *message, int type)
{
	put_noise(message, type, below(2) ? below(4) : 5 + below(12));
}

static void put_register(struct nl_msg *message, int type, int r, uint32_t bits)
{
	struct nlattr *nest = nla_nest_start(message, type | NLA_F_NESTED);

	nla_put_u32(message, r + 1, bits);
	nla_nest_end(message, nest);
}

static void put_good_change(struct nl_msg *message)
{
	put_register(message, FPMODE_A_MASK, MAIN_REGISTER, BIT(FLUSH_SHIFT));
	put_register(message, FPMODE_A_VALUE, MAIN_REGISTER, BIT(FLUSH_SHIFT));
}

static void put_bad_change(struct nl_msg *message)
{
	int r = below(FPREG_COUNT);
	uint32_t bit = BIT(below(32));
	struct nlattr *nest;

	switch (below(6)) {
	case 0: /* one of the two is missing */
		put_register(message, FPMODE_A_MASK + below(2), r, 0);
		return;
	case 1:
		put_register(message, FPMODE_A_MASK, r,
			     bit & ~writable[r] ?: ~writable[r]);
		break;
	case 2:
		put_register(message, FPMODE_A_MASK, r, writable[r] & ~bit);
		put_register(message, FPMODE_A_VALUE, r, bit);
		return;
	case 3:
		put_register(message, FPMODE_A_MASK, FPREG_COUNT + below(999),
			     0);
		break;
	case 4: /* not flagged as a nest */
		put_noise(message, FPMODE_A_MASK, below(32));
		break;
	default:
		nest = nla_nest_start(message, FPMODE_A_MASK | NLA_F_NESTED);
		put_bad_number(message, r + 1);
		nla_nest_end(message, nest);
	}
	put_register(message, FPMODE_A_VALUE, r, 0);
}

static void put_bad_rules(struct nl_msg *message)
{
	static char pattern[FPMODE_RULES_BYTES + 1];
	struct nlattr *nest =
		nla_nest_start(message, FPMODE_A_RULES | NLA_F_NESTED);
	int type = FPMODE_A_RULE_INCLUDE + below(2);

	switch (below(4)) {
	case 0:
		for (int i = FPMODE_RULES_MAX + below(99); i >= 0; i--)
			nla_put_string(message, type, "*");
		break;
	case 1:
		nla_put_string(message, type,
			       memset(pattern, '?', FPMODE_RULES_BYTES));
		break;
	case 2: /* no NUL */
		put_noise(message, type, below(300));
		break;
	default:
		nla_put_string(message, FPMODE_A_RULE_MAX + 1 + below(999),
			       "*");
	}
	nla_nest_end(message, nest);
}

static void put_bad_target(struct nl_msg *message)
{
	switch (below(4)) {
	case 0:
		nla_put_u32(message, FPMODE_A_PID, 0);
		break;
	case 1:
		put_bad_number(message, FPMODE_A_PID);
		break;
	case 2:
		nla_put_u32(message, FPMODE_A_TID, getpid());
		break;
	default: /* above the highest that Linux gives out */
		nla_put_u32(message, FPMODE_A_PID,
			    next_random(&seed) | BIT(23));
	}
}

static void put_attributes(struct nl_msg *message, int command, bool bad)
{
	bool has_change = command != FPMODE_CMD_GET;
	bool bad_change = bad && has_change && below(2);

	if (bad_change)
		put_bad_change(message);
	else if (has_change)
		put_good_change(message);

	if (bad && !bad_change)
		(command == FPMODE_CMD_SET_POLICY ? put_bad_rules :
						    put_bad_target)(message);
	else if (command != FPMODE_CMD_SET_POLICY)
		nla_put_u32(message, FPMODE_A_PID, getpid());
}

static void spoil(struct nl_msg *message, enum defect defect)
{
	struct nlmsghdr *header = nlmsg_hdr(message);
	struct genlmsghdr *generic = nlmsg_data(header);
	struct nlattr *first = genlmsg_attrdata(generic, 0);

	if (defect == UNKNOWN_COMMAND)
		generic->cmd = FPMODE_CMD_SET + 1 + below(256 - FPMODE_CMD_SET);
	else if (defect == OTHER_VERSION)
		generic->version += 1 + below(255);
	else if (defect == RESERVED_FIELD)
		generic->reserved = 1 + below(0xffff);
	else if (defect == WRONG_DUMP_FLAG)
		header->nlmsg_flags ^= NLM_F_DUMP;
	else if (defect == SHORT_HEADER)
		header->nlmsg_len = NLMSG_HDRLEN + below(GENL_HDRLEN);
	else if (defect == FOREIGN_ATTRIBUTE)
		put_noise(message,
			  below(2) ? below(FPMODE_A_MASK) :
				     FPMODE_A_CONTROL + below(9999),
			  below(64));
	else if (defect == TRAILING_BYTES)
		header->nlmsg_len += 1 + below(NLA_HDRLEN - 1);
	else if (defect == OVERLONG_ATTRIBUTE)
		first->nla_len = header->nlmsg_len + below(9999);
}

/* Generic netlink refuses the others, and does not always say why. */
static bool is_ours_to_refuse(enum defect defect)
{
	return defect == OTHER_VERSION || defect == NOT_ALONE ||
	       defect >= BAD_CONTENTS;
}

/* The errno of the answer, which has to be the first and only one. */
static int send_one(struct nl_sock *socket, int command, enum defect defect)
{
	struct nl_msg *message = nlmsg_alloc_size(2 * FPMODE_RULES_BYTES);
	int flags = command == FPMODE_CMD_GET ? NLM_F_DUMP : 0;
	static struct nlmsghdr answer[1024];
	int fd = nl_socket_get_fd(socket);

	genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, flags,
		    command, FPMODE_GENL_VERSION);
	put_attributes(message, command, defect >= BAD_CONTENTS);
	spoil(message, defect);
	nl_complete_msg(socket, message);
	if (nl_sendto(socket, nlmsg_hdr(message),
		      NLMSG_ALIGN(nlmsg_hdr(message)->nlmsg_len) +
			      (defect == NOT_ALONE ? NLMSG_HDRLEN : 0)) < 0)
		errx(1, "cannot send");
	do {
		if (recv(fd, answer, sizeof(answer), MSG_DONTWAIT) < 0)
			err(1, "no answer to defect %d of command %d", defect,
			    command);
	} while (answer->nlmsg_type == NLMSG_NOOP);
	if (answer->nlmsg_seq != nlmsg_hdr(message)->nlmsg_seq)
		errx(1, "an earlier request has had a second answer");
	nlmsg_free(message);
	if (answer->nlmsg_type != NLMSG_ERROR &&
	    answer->nlmsg_type != NLMSG_DONE)
		return 0;
	if (is_ours_to_refuse(defect) &&
	    !(answer->nlmsg_flags & NLM_F_ACK_TLVS))
		errx(1, "no message for defect %d of command %d", defect,
		     command);
	return -*(int *)nlmsg_data(answer);
}

static bool is_refusal(int code)
{
	return code == EINVAL || code == ERANGE || code == E2BIG ||
	       code == EOPNOTSUPP || code == EPROTONOSUPPORT || code == ESRCH;
}

int main(int argc, char **argv)
{
	struct nl_sock *socket = nl_socket_alloc();
	uint32_t before = read_main_register();
	struct module *module = must_open();
	static struct module_policy policy;
	struct module_info info;

	if (argc != 3)
		errx(2, "usage: malformed COUNT SEED");
	seed = number(argv[2]);
	if (module_query(module, &info, NULL) || genl_connect(socket) ||
	    setsockopt(nl_socket_get_fd(socket), SOL_NETLINK, NETLINK_EXT_ACK,
		       &(int){ 1 }, sizeof(int)))
		errx(1, "cannot connect");
	memcpy(writable, info.writable, sizeof(writable));
	family = genl_ctrl_resolve(socket, FPMODE_GENL_NAME);

	for (long i = 0; i < number(argv[1]); i++) {
		int command = FPMODE_CMD_SET_POLICY + below(3);
		enum defect defect = 1 + below(DEFECTS - 1);
		int code = send_one(socket, command, defect);

		if (!is_refusal(code))
			errx(1, "message %ld, defect %d of command %d: %s", i,
			     defect, command, strerror(code));
	}
	if (module_get_policy(module, &policy, NULL) ||
	    !register_change_is_empty(&policy.registers) ||
	    read_main_register() != before)
		errx(1, "a refused request has changed something");

	/* Or the refusals above would prove nothing. */
	if (send_one(socket, FPMODE_CMD_SET, NO_DEFECT) ||
	    read_main_register() == before)
		errx(1, "a request without a defect fails");
	printf("%s refused\n", argv[1]);
	return 0;
}

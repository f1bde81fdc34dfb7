// SPDX-License-Identifier: GPL-2.0-only
/* The family's operations. <linux/fpmode.h> describes the protocol. */
#include <linux/fpmode.h>
#include <linux/module.h>

#include "access.h"
#include "dump.h"
#include "fpu.h"
#include "live.h"
#include "message.h"
#include "netlink.h"
#include "record.h"
#include "rules.h"

/* Each rule costs a header and padding; the rest is small. */
#define REPLY_BYTES (FPMODE_RULES_BYTES + FPMODE_RULES_MAX * 8 + 256)

static const struct nla_policy register_policy[] = {
	[FPMODE_A_REGISTER_X87_CW] = { .type = NLA_U32 },
	[FPMODE_A_REGISTER_MXCSR] = { .type = NLA_U32 },
	[FPMODE_A_REGISTER_FPCR] = { .type = NLA_U32 },
};

static const struct nla_policy rule_policy[] = {
	[FPMODE_A_RULE_INCLUDE] = { .type = NLA_NUL_STRING },
	[FPMODE_A_RULE_EXCLUDE] = { .type = NLA_NUL_STRING },
};

static const struct nla_policy set_policy_policy[] = {
	[FPMODE_A_MASK] = NLA_POLICY_NESTED(register_policy),
	[FPMODE_A_VALUE] = NLA_POLICY_NESTED(register_policy),
	[FPMODE_A_RULES] = NLA_POLICY_NESTED(rule_policy),
	[FPMODE_A_EXEMPT_NEXT] = { .type = NLA_FLAG },
};

static const struct nla_policy get_policy[] = {
	[FPMODE_A_PID] = NLA_POLICY_MIN(NLA_U32, 1),
	[FPMODE_A_TID] = NLA_POLICY_MIN(NLA_U32, 1),
	[FPMODE_A_ALL] = { .type = NLA_FLAG },
};

static const struct nla_policy set_policy[] = {
	[FPMODE_A_MASK] = NLA_POLICY_NESTED(register_policy),
	[FPMODE_A_VALUE] = NLA_POLICY_NESTED(register_policy),
	[FPMODE_A_PID] = NLA_POLICY_MIN(NLA_U32, 1),
	[FPMODE_A_TID] = NLA_POLICY_MIN(NLA_U32, 1),
};

static int check_request(const struct sk_buff *request,
			 const struct nlmsghdr *header,
			 struct netlink_ext_ack *extack)
{
	const struct genlmsghdr *generic = nlmsg_data(header);

	if (generic->version != FPMODE_GENL_VERSION) {
		NL_SET_ERR_MSG(extack,
			       "this module speaks protocol " __stringify(
				       FPMODE_GENL_VERSION));
		return -EPROTONOSUPPORT;
	}

	/* Generic netlink holds a lock of the whole machine's over one send. */
	if (request->len > NLMSG_ALIGN(header->nlmsg_len)) {
		NL_SET_ERR_MSG(extack, "send one request at a time");
		return -EINVAL;
	}
	return fpmode_access_check_socket(request, extack);
}

static int reply(struct genl_info *info, int (*fill)(struct sk_buff *message))
{
	struct sk_buff *message = genlmsg_new(REPLY_BYTES, GFP_KERNEL);
	void *header;

	if (!message)
		return -ENOMEM;
	header = genlmsg_put_reply(message, info, &fpmode_family, 0,
				   info->genlhdr->cmd);
	if (!header || fill(message)) {
		nlmsg_free(message);
		return -EMSGSIZE;
	}
	genlmsg_end(message, header);
	return genlmsg_reply(message, info);
}

static int fill_query(struct sk_buff *message)
{
	if (nla_put_u32(message, FPMODE_A_PROTOCOL, FPMODE_GENL_VERSION) ||
	    nla_put_u32(message, FPMODE_A_TASKS, fpmode_record_count()))
		return -EMSGSIZE;
	return fpmode_message_put_registers(message, FPMODE_A_WRITABLE,
					    fpmode_fpu_writable);
}

static int do_query(struct sk_buff *request, struct genl_info *info)
{
	return reply(info, fill_query);
}

static int fill_policy(struct sk_buff *message)
{
	struct fpmode_policy policy;

	fpmode_policy_get(&policy);
	if (policy.exempt_next && nla_put_flag(message, FPMODE_A_EXEMPT_NEXT))
		return -EMSGSIZE;
	return fpmode_message_put_change(message, &policy.change) ?:
		       fpmode_rules_emit(message, policy.rules);
}

static int do_get_policy(struct sk_buff *request, struct genl_info *info)
{
	return check_request(request, info->nlhdr, info->extack) ?:
		       reply(info, fill_policy);
}

static int do_set_policy(struct sk_buff *request, struct genl_info *info)
{
	struct fpmode_policy policy;
	int err;

	err = check_request(request, info->nlhdr, info->extack) ?:
		      fpmode_message_parse_change(info, &policy.change);
	if (err)
		return err;
	policy.exempt_next = nla_get_flag(info->attrs[FPMODE_A_EXEMPT_NEXT]);
	policy.rules =
		fpmode_rules_parse(info->attrs[FPMODE_A_RULES], info->extack);
	if (IS_ERR(policy.rules))
		return PTR_ERR(policy.rules);
	err = fpmode_policy_set(&policy);
	fpmode_rules_put(policy.rules);
	return err;
}

static int check_get(struct netlink_callback *callback)
{
	struct nlattr *const *attributes = genl_info_dump(callback)->attrs;
	int err = check_request(callback->skb, callback->nlh, callback->extack);

	if (err)
		return err;
	if (attributes[FPMODE_A_PID] ? attributes[FPMODE_A_ALL] :
				       attributes[FPMODE_A_TID]) {
		NL_SET_ERR_MSG(
			callback->extack,
			"a thread id needs a process id, which excludes ALL");
		return -EINVAL;
	}
	return 0;
}

/* Older kernels take no message from here, so there the dump itself refuses. */
static int start_get(struct netlink_callback *callback)
{
	return callback->extack ? check_get(callback) : 0;
}

/* Each part is checked, since its reader need not be the sender. */
static int dump_get(struct sk_buff *message, struct netlink_callback *callback)
{
	return check_get(callback) ?: fpmode_dump(message, callback);
}

static int do_set(struct sk_buff *request, struct genl_info *info)
{
	u32 pid = fpmode_message_u32(info->attrs[FPMODE_A_PID]);
	u32 tid = fpmode_message_u32(info->attrs[FPMODE_A_TID]);
	struct fpmode_change change;
	struct task_struct *task;
	int err;

	err = check_request(request, info->nlhdr, info->extack) ?:
		      fpmode_message_parse_change(info, &change);
	if (err)
		return err;
	if (!pid) {
		GENL_SET_ERR_MSG(info, "a process id is required");
		return -EINVAL;
	}
	task = fpmode_access_claim(pid, tid, info->extack);
	if (IS_ERR(task))
		return PTR_ERR(task);
	err = fpmode_live_set(task, !tid, &change);
	fpmode_access_release(task);
	return err;
}

#define POLICY(table) .policy = table, .maxattr = ARRAY_SIZE(table) - 1

static const struct genl_ops operations[] = {
	{ .cmd = FPMODE_CMD_QUERY, .doit = do_query },
	{ .cmd = FPMODE_CMD_GET_POLICY, .doit = do_get_policy },
	{
		.cmd = FPMODE_CMD_SET_POLICY,
		.doit = do_set_policy,
		POLICY(set_policy_policy),
	},
	{
		.cmd = FPMODE_CMD_GET,
		.start = start_get,
		.dumpit = dump_get,
		POLICY(get_policy),
	},
	{ .cmd = FPMODE_CMD_SET, .doit = do_set, POLICY(set_policy) },
};

/* It has no module alias, so that no user can have it loaded by asking. */
struct genl_family fpmode_family __ro_after_init = {
	.name = FPMODE_GENL_NAME,
	.version = FPMODE_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = operations,
	.n_ops = ARRAY_SIZE(operations),
};

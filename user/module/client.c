// SPDX-License-Identifier: LGPL-2.1-or-later
/* The module's commands; <linux/fpmode.h> describes them. */
#include <assert.h>
#include <string.h>
#include <unistd.h>

#include "module/connection.h"

static_assert(PROGRAM_RULES_MAX == FPMODE_RULES_MAX, "as many rules");
static_assert(PROGRAM_RULES_BYTES == FPMODE_RULES_BYTES, "as many bytes");

/* The module does not wait for a target to finish an exec; we do. */
#define BUSY_TRIES 2000
#define BUSY_PAUSE_US 1000

struct thread_walk {
	thread_state_fn *report;
	void *context;
	bool reported;
};

static const int register_attributes[FPREG_COUNT] = {
	[FPREG_X87_CW] = FPMODE_A_REGISTER_X87_CW,
	[FPREG_MXCSR] = FPMODE_A_REGISTER_MXCSR,
	[FPREG_FPCR] = FPMODE_A_REGISTER_FPCR,
};

static uint32_t get_number(const struct nlattr *attribute)
{
	return attribute ? nla_get_u32(attribute) : 0;
}

static void get_registers(const struct nlattr *nest, uint32_t *registers)
{
	for_each_register(r)
		registers[r] = get_number(
			nest ? nla_find(nla_data(nest), nla_len(nest),
					register_attributes[r]) :
			       NULL);
}

static void get_change(struct nlattr **attributes,
		       struct register_change *change)
{
	get_registers(attributes[FPMODE_A_MASK], change->mask);
	get_registers(attributes[FPMODE_A_VALUE], change->value);
}

/* A request has room for the largest of them, so no addition can fail. */
static void put_registers(struct nl_msg *request, int type,
			  const uint32_t *registers, const uint32_t *mask)
{
	struct nlattr *nest = nla_nest_start(request, type | NLA_F_NESTED);

	for_each_register(r)
		nla_put_u32(request, register_attributes[r],
			    registers[r] & mask[r]);
	nla_nest_end(request, nest);
}

static void put_change(struct nl_msg *request,
		       const struct register_change *change)
{
	put_registers(request, FPMODE_A_MASK, change->mask, change->mask);
	put_registers(request, FPMODE_A_VALUE, change->value, change->mask);
}

static int take_info(struct nlattr **attributes, void *context)
{
	struct module_info *info = context;

	info->protocol = get_number(attributes[FPMODE_A_PROTOCOL]);
	if (info->protocol != FPMODE_GENL_VERSION)
		return 0;
	info->policies = get_number(attributes[FPMODE_A_TASKS]);
	get_registers(attributes[FPMODE_A_WRITABLE], info->writable);
	return 0;
}

int module_query(struct module *module, struct module_info *info,
		 struct error *error)
{
	*info = (struct module_info){ 0 };
	return connection_send(module,
			       connection_request(module, FPMODE_CMD_QUERY),
			       take_info, info, error);
}

int module_open(struct module **module, struct error *error)
{
	struct module_info info;
	struct module *opened;
	int ret = connection_open(&opened, error);

	if (ret)
		return ret;
	ret = module_query(opened, &info, error);
	if (!ret && info.protocol != FPMODE_GENL_VERSION)
		ret = error_set(
			error, -EPROTO,
			"the loaded module speaks protocol %u and this fpmode speaks %u; load the module that came with it, or use --backend=ptrace",
			info.protocol, FPMODE_GENL_VERSION);
	if (ret)
		module_close(opened);
	else
		*module = opened;
	return ret;
}

int module_probe(struct module_info *info, struct error *error)
{
	struct module *module CLEANUP_MODULE = NULL;

	return module_open(&module, error) ?: module_query(module, info, error);
}

static int take_policy(struct nlattr **attributes, void *context)
{
	struct module_policy *policy = context;
	struct program_rules *rules = &policy->rules;
	struct nlattr *rule;
	size_t used = 0;
	int remaining;

	get_change(attributes, &policy->registers);
	rules->exempt_first = attributes[FPMODE_A_EXEMPT_NEXT];
	if (!attributes[FPMODE_A_RULES])
		return 0;
	nla_for_each_nested(rule, attributes[FPMODE_A_RULES], remaining) {
		size_t size = nla_len(rule);

		if (rules->count == PROGRAM_RULES_MAX ||
		    size > sizeof(policy->globs) - used)
			return -EPROTO;
		rules->rules[rules->count++] = (struct program_rule){
			.glob = memcpy(policy->globs + used, nla_data(rule),
				       size),
			.include = nla_type(rule) == FPMODE_A_RULE_INCLUDE,
		};
		used += size;
	}
	return 0;
}

int module_get_policy(struct module *module, struct module_policy *policy,
		      struct error *error)
{
	memset(policy, 0, sizeof(*policy));
	return connection_send(
		module, connection_request(module, FPMODE_CMD_GET_POLICY),
		take_policy, policy, error);
}

static void put_rules(struct nl_msg *request, const struct program_rules *rules)
{
	struct nlattr *nest;

	if (rules->exempt_first)
		nla_put_flag(request, FPMODE_A_EXEMPT_NEXT);
	if (!rules->count)
		return;
	nest = nla_nest_start(request, FPMODE_A_RULES | NLA_F_NESTED);
	for (unsigned int i = 0; i < rules->count; i++)
		nla_put_string(request,
			       rules->rules[i].include ? FPMODE_A_RULE_INCLUDE :
							 FPMODE_A_RULE_EXCLUDE,
			       rules->rules[i].glob);
	nla_nest_end(request, nest);
}

int module_set_policy(struct module *module,
		      const struct register_change *registers,
		      const struct program_rules *rules, struct error *error)
{
	struct nl_msg *request;
	size_t bytes = 0;

	for (unsigned int i = 0; i < rules->count; i++)
		bytes += strlen(rules->rules[i].glob) + 1;
	if (bytes > FPMODE_RULES_BYTES)
		return error_set(
			error, -E2BIG,
			"the --program patterns take %zu bytes; the limit is %d",
			bytes, FPMODE_RULES_BYTES);

	request = connection_request(module, FPMODE_CMD_SET_POLICY);
	if (request) {
		put_change(request, registers);
		put_rules(request, rules);
	}
	return connection_send(module, request, NULL, NULL, error);
}

static int take_thread(struct nlattr **attributes, void *context)
{
	uint32_t raised = get_number(attributes[FPMODE_A_RAISED]);
	struct thread_walk *walk = context;
	struct thread_state thread = {
		.pid = get_number(attributes[FPMODE_A_PID]),
		.tid = get_number(attributes[FPMODE_A_TID]),
		.registers.raised = HOST_ARCH == ARCH_ARM64 ?
					    exceptions_from_fpsr(raised) :
					    raised,
		.dormant = attributes[FPMODE_A_DORMANT],
	};

	get_registers(attributes[FPMODE_A_CONTROL], thread.registers.control);
	get_change(attributes, &thread.policy);
	walk->reported = true;
	return walk->report(&thread, walk->context);
}

static struct nl_msg *request_about(struct module *module,
				    enum fpmode_command command, pid_t pid,
				    pid_t tid)
{
	struct nl_msg *request = connection_request(module, command);

	if (request)
		nla_put_u32(request, FPMODE_A_PID, pid);
	if (request && tid)
		nla_put_u32(request, FPMODE_A_TID, tid);
	return request;
}

int module_get(struct module *module, pid_t pid, pid_t tid,
	       thread_state_fn *report, void *context, struct error *error)
{
	struct thread_walk walk = { report, context, false };
	int ret = connection_send(
		module, request_about(module, FPMODE_CMD_GET, pid, tid),
		take_thread, &walk, error);

	if (!ret && !walk.reported)
		return error_set(error, -ESRCH, "no such process or thread");
	return ret;
}

int module_set(struct module *module, pid_t pid, pid_t tid,
	       const struct register_change *change, struct error *error)
{
	for (int tries = 0;; tries++) {
		struct nl_msg *request =
			request_about(module, FPMODE_CMD_SET, pid, tid);
		int ret;

		if (request)
			put_change(request, change);
		ret = connection_send(module, request, NULL, NULL, error);
		if (ret != -EBUSY || tries == BUSY_TRIES)
			return ret;
		usleep(BUSY_PAUSE_US);
	}
}

int module_dump(struct module *module, bool all, thread_state_fn *report,
		void *context, struct error *error)
{
	struct nl_msg *request = connection_request(module, FPMODE_CMD_GET);
	struct thread_walk walk = { report, context, false };

	if (request && all)
		nla_put_flag(request, FPMODE_A_ALL);
	return connection_send(module, request, take_thread, &walk, error);
}

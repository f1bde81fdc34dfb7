// SPDX-License-Identifier: GPL-2.0-only
/* Decides which programs a policy selects, by their names. */
#include <linux/binfmts.h>
#include <linux/fpmode.h>
#include <linux/fs.h>
#include <linux/percpu.h>
#include <linux/slab.h>
#include <net/netlink.h>

#include "glob.h"
#include "rules.h"

/* A few milliseconds. 64 ordinary rules and two of the longest paths fit. */
#define MATCH_STEPS 2000000

#define for_each_rule(i, pattern, rules)                             \
	for (i = 0, pattern = (rules)->patterns; i < (rules)->count; \
	     i++, pattern += strlen(pattern) + 1)

/* The exec probe cannot sleep, and must not fail for want of memory. */
static char __percpu *path_buffers;

struct fpmode_rules *fpmode_rules_parse(const struct nlattr *nest,
					struct netlink_ext_ack *extack)
{
	size_t count = 0, bytes = 0;
	struct fpmode_rules *rules;
	const struct nlattr *rule;
	int remaining;
	char *end;

	if (!nest || !nla_len(nest))
		return NULL;
	nla_for_each_nested(rule, nest, remaining) {
		count++;
		bytes += strlen(nla_data(rule)) + 1;
	}
	if (count > FPMODE_RULES_MAX || bytes > FPMODE_RULES_BYTES) {
		NL_SET_ERR_MSG_ATTR(extack, nest, "too many or too long rules");
		return ERR_PTR(-E2BIG);
	}

	rules = kzalloc(struct_size(rules, patterns, bytes),
			GFP_KERNEL_ACCOUNT);
	if (!rules)
		return ERR_PTR(-ENOMEM);
	refcount_set(&rules->references, 1);
	end = rules->patterns;
	nla_for_each_nested(rule, nest, remaining) {
		size_t size = strlen(nla_data(rule)) + 1;

		if (nla_type(rule) == FPMODE_A_RULE_INCLUDE)
			rules->included |= BIT_ULL(rules->count);
		rules->count++;
		memcpy(end, nla_data(rule), size);
		end += size;
	}
	return rules;
}

int fpmode_rules_emit(struct sk_buff *message, const struct fpmode_rules *rules)
{
	const char *pattern;
	struct nlattr *nest;
	unsigned int i;

	if (!rules)
		return 0;
	nest = nla_nest_start(message, FPMODE_A_RULES);
	if (!nest)
		return -EMSGSIZE;
	for_each_rule(i, pattern, rules) {
		int type = rules->included & BIT_ULL(i) ?
				   FPMODE_A_RULE_INCLUDE :
				   FPMODE_A_RULE_EXCLUDE;

		if (nla_put_string(message, type, pattern))
			return -EMSGSIZE;
	}
	nla_nest_end(message, nest);
	return 0;
}

struct fpmode_rules *fpmode_rules_get(struct fpmode_rules *rules)
{
	if (rules)
		refcount_inc(&rules->references);
	return rules;
}

void fpmode_rules_put(struct fpmode_rules *rules)
{
	if (rules && refcount_dec_and_test(&rules->references))
		kfree(rules);
}

static bool path_matches(const char *pattern, const char *path, long *steps)
{
	return fpmode_glob_match(
		pattern, strchr(pattern, '/') ? path : kbasename(path), steps);
}

static bool first_match_includes(const struct fpmode_rules *rules,
				 const char *invoked, const char *executable)
{
	long steps = MATCH_STEPS;
	const char *pattern;
	unsigned int i;

	for_each_rule(i, pattern, rules)
		if (path_matches(pattern, invoked, &steps) ||
		    path_matches(pattern, executable, &steps))
			return rules->included & BIT_ULL(i);
	return false;
}

bool fpmode_rules_select(const struct fpmode_rules *rules,
			 const struct linux_binprm *exec)
{
	const char *executable;
	bool selected;

	if (!rules)
		return true;
	executable = d_path(&exec->file->f_path, get_cpu_ptr(path_buffers),
			    PATH_MAX);
	if (IS_ERR(executable))
		executable = exec->filename;
	selected = first_match_includes(rules, exec->filename, executable);
	put_cpu_ptr(path_buffers);
	return selected;
}

int __init fpmode_rules_init(void)
{
	path_buffers = __alloc_percpu(PATH_MAX, 1);
	return path_buffers ? 0 : -ENOMEM;
}

void fpmode_rules_exit(void)
{
	free_percpu(path_buffers);
}

/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The generic netlink family of the fpmode module.
 *
 * A thread has live floating-point control registers and may have a policy: a
 * mask and a value for each register, and rules that select programs. Exec lays
 * the policy over the kernel's defaults if the rules select the new program.
 * If they do not, the policy is dormant: it is kept for later execs and has no
 * other effect. Fork and clone copy the policy, and a secure exec (setuid,
 * setgid, file capabilities, a security module's transition) drops it. On x86 a
 * signal handler starts with the policy laid over the defaults; on arm64 it
 * starts with the interrupted code's registers, as it does without the module.
 *
 * Conventions
 *
 * The family exists in every network namespace. Process and thread ids are
 * those of the sender's PID namespace. A request carries FPMODE_GENL_VERSION in
 * its generic netlink header and is the only one in its datagram. An attribute
 * that its command does not list below is refused. A refusal changes nothing
 * and has an extended ACK message:
 *
 *   EINVAL, ERANGE	a malformed request, or a bit that is not writable
 *   E2BIG		too many rules
 *   EPROTONOSUPPORT	another version; FPMODE_CMD_QUERY accepts any
 *   EPERM		the sender could not debug the target, or the socket was
 *			opened by another process or with other credentials
 *   ESRCH		no such process or thread
 *   EBUSY		the target is busy with an exec or a request; try again
 *
 * A "registers" attribute is a nest of FPMODE_A_REGISTER_*. A register that is
 * left out counts as zero. In a request, MASK may hold only writable bits and
 * VALUE only bits of MASK.
 *
 * FPMODE_CMD_QUERY
 *	reply:   PROTOCOL, WRITABLE, TASKS
 *
 *	Every version of the protocol keeps this command and PROTOCOL.
 *
 * FPMODE_CMD_GET_POLICY
 *	reply:   MASK, VALUE, [RULES], [EXEMPT_NEXT]
 *
 *	The sending thread's policy. MASK is empty if it has none.
 *
 * FPMODE_CMD_SET_POLICY
 *	request: MASK, VALUE, [RULES], [EXEMPT_NEXT]
 *
 *	Replaces the sending thread's policy from its next exec on. An empty
 *	MASK removes the policy.
 *
 *	RULES is an ordered list of FPMODE_A_RULE_*, each a shell pattern as for
 *	fnmatch(3) with no flags, in the C locale. One with a slash is matched
 *	against a whole path and one without against its last part, for both the
 *	name given to execve(2) and the resolved executable. The first rule that
 *	matches decides. If none does, or matching takes more than two million
 *	steps, the program is not selected. Without rules every program is.
 *
 * FPMODE_CMD_GET, with NLM_F_DUMP
 *	request: PID, [TID]  or  [ALL]
 *	replies: PID, TID, CONTROL, RAISED, MASK, VALUE, [DORMANT]
 *
 *	One reply a thread, process by process; MASK and VALUE are its policy.
 *	Without PID it covers the processes that the sender could debug, and
 *	without ALL only those in which a thread has a policy or registers other
 *	than the defaults. Threads that start or end meanwhile may be left out.
 *	The dump opens with an NLMSG_NOOP, and an error that concerns the target
 *	arrives in NLMSG_DONE. On older kernels, such as 6.1, so may the others.
 *
 * FPMODE_CMD_SET
 *	request: PID, [TID], MASK, VALUE
 *
 *	Changes the bits of MASK in the registers and the policy of thread TID,
 *	or else of every thread of PID, those being created included. Once it
 *	is acknowledged, none of them runs an instruction with the old bits, not
 *	even on return from a signal handler that it is in now. No thread is
 *	stopped or woken. The bits apply although the policy is dormant. A
 *	program may still reload a register that it had saved before.
 *
 *	ENOMEM and ETIMEDOUT (a thread used the floating-point unit in the
 *	kernel for a whole second) mean that the change may be partly made.
 */
#ifndef LINUX_FPMODE_H
#define LINUX_FPMODE_H

#define FPMODE_GENL_NAME	"fpmode"
#define FPMODE_GENL_VERSION	1

#define FPMODE_RULES_MAX	64
#define FPMODE_RULES_BYTES	4096	/* all patterns, with their NULs */

enum fpmode_command {
	FPMODE_CMD_QUERY = 1,
	FPMODE_CMD_GET_POLICY,
	FPMODE_CMD_SET_POLICY,
	FPMODE_CMD_GET,
	FPMODE_CMD_SET,
};

enum fpmode_attribute {
	FPMODE_A_PROTOCOL = 1,	/* u32: the module's FPMODE_GENL_VERSION */
	FPMODE_A_WRITABLE,	/* registers: control bits that this CPU has */
	FPMODE_A_TASKS,		/* u32: threads that have a policy, anywhere */
	FPMODE_A_MASK,		/* registers */
	FPMODE_A_VALUE,		/* registers */
	FPMODE_A_RULES,		/* nest of FPMODE_A_RULE_* */
	FPMODE_A_EXEMPT_NEXT,	/* flag: the next exec is selected regardless */
	FPMODE_A_PID,		/* u32 */
	FPMODE_A_TID,		/* u32 */
	FPMODE_A_ALL,		/* flag */
	FPMODE_A_CONTROL,	/* registers; MXCSR without its status flags */
	FPMODE_A_RAISED,	/* u32: sticky flags, in the layout of FPSR on
				 * arm64; on x86 bits 0-5 of the x87 status word
				 * and of MXCSR together
				 */
	FPMODE_A_DORMANT,	/* flag */

	FPMODE_A_END,
	FPMODE_A_MAX = FPMODE_A_END - 1
};

enum fpmode_register_attribute {
	FPMODE_A_REGISTER_X87_CW = 1,	/* u32 */
	FPMODE_A_REGISTER_MXCSR,	/* u32 */
	FPMODE_A_REGISTER_FPCR,		/* u32 */

	FPMODE_A_REGISTER_END,
	FPMODE_A_REGISTER_MAX = FPMODE_A_REGISTER_END - 1
};

enum fpmode_rule_attribute {
	FPMODE_A_RULE_INCLUDE = 1,	/* NUL-terminated string, repeated */
	FPMODE_A_RULE_EXCLUDE,		/* NUL-terminated string, repeated */

	FPMODE_A_RULE_END,
	FPMODE_A_RULE_MAX = FPMODE_A_RULE_END - 1
};

#endif /* LINUX_FPMODE_H */

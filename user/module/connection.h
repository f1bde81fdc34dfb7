/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef FPMODE_MODULE_CONNECTION_H
#define FPMODE_MODULE_CONNECTION_H

#include <linux/fpmode.h>
#include <netlink/attr.h>
#include <netlink/msg.h>

#include "module/module.h"

/* Called for each reply, with its attributes by type. */
typedef int reply_fn(struct nlattr **attributes, void *context);

int connection_open(struct module **module, struct error *error);

/* NULL if memory has run out, which connection_send() then reports. */
struct nl_msg *connection_request(struct module *module,
				  enum fpmode_command command);

/*
 * Send and free @request, and wait for the end of the answer. A refusal gives
 * the kernel's errno and its own words.
 */
int connection_send(struct module *module, struct nl_msg *request,
		    reply_fn *on_reply, void *context, struct error *error);

/* sandbox.c */
bool netlink_is_fatal(void);

#endif

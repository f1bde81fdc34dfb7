// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Loads and unloads the module. Only this file needs libkmod, so the launcher
 * does not link that.
 */
#include <inttypes.h>
#include <libkmod.h>
#include <linux/fpmode.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/util.h"
#include "module/module.h"

/* Each request holds the module while it is served, which is not for long. */
#define BUSY_TRIES 1000
#define BUSY_PAUSE_US 1000

static const char *remedy_for_load(int ret)
{
	switch (ret) {
	case -EPERM:
		return geteuid() ?
			       "run this as root" :
			       "a container cannot load modules, and under Secure Boot the module must be signed";
	case -EKEYREJECTED:
	case -ENOKEY:
		return "sign it with an enrolled key";
	case -ENOEXEC:
	case -EINVAL:
		return "build it for the running kernel with 'make module'";
	case -ENOSYS:
		return "this kernel takes no modules";
	case -EXDEV:
		return "load it from outside any PID namespace";
	default:
		return "the kernel's log may say more";
	}
}

/* The file @path, or else the installed module. It keeps its context alive. */
static int open_module(const char *path, struct kmod_module **module,
		       struct error *error)
{
	struct kmod_ctx *context = kmod_new(NULL, NULL);
	int ret;

	if (!context)
		return error_set(error, -ENOMEM, "cannot start libkmod");
	/* libkmod's own messages would go to standard error. */
	kmod_set_log_priority(context, 0);
	ret = path ? kmod_module_new_from_path(context, path, module) :
		     kmod_module_new_from_name(context, FPMODE_GENL_NAME,
					       module);
	kmod_unref(context);
	if (ret)
		error_format(error, "cannot open %s: %s", path ?: "the module",
			     strerror(-ret));
	return ret;
}

static int insert(const char *path, struct error *error)
{
	struct kmod_module *module;
	struct utsname system;
	int ret = open_module(path, &module, error);

	if (ret)
		return ret;
	path = kmod_module_get_path(module);
	ret = path ? kmod_module_insert_module(module, 0, NULL) : -ENOENT;
	uname(&system);
	if (!path)
		error_format(
			error,
			"the module is not installed for Linux %s; run 'make module', then 'fpmode module load ./fpmode.ko'",
			system.release);
	else if (ret)
		error_format(error, "cannot load %s: %s; %s", path,
			     strerror(-ret), remedy_for_load(ret));
	kmod_module_unref(module);
	return ret;
}

int module_load(const char *path, struct error *error)
{
	int ret = 0;

	if (!module_is_loaded())
		ret = insert(path, error);
	else if (path)
		ret = error_set(
			error, -EEXIST,
			"a module is loaded already; run 'fpmode module unload' first");
	/* Say now, and not at the first use, if it is not the one for us. */
	return ret ?: module_probe(&(struct module_info){}, error);
}

static int check_unused(struct error *error)
{
	struct module_info info;
	int ret = module_probe(&info, error);

	if (ret == -EPROTO)
		return error_set(
			error, ret,
			"the loaded module speaks another protocol, so it cannot say whether it is in use; --force unloads it anyway");
	if (ret || !info.policies)
		return ret;
	return error_set(
		error, -EBUSY,
		"%" PRIu64
		" %s a policy, which would be lost; see 'fpmode ps', or use --force",
		info.policies,
		info.policies == 1 ? "thread has" : "threads have");
}

static int remove_module(void)
{
	struct kmod_module *module;
	int ret = open_module(NULL, &module, NULL);

	if (ret)
		return ret;
	ret = kmod_module_remove_module(module, 0);
	for (int i = 0; ret == -EAGAIN && i < BUSY_TRIES; i++) {
		usleep(BUSY_PAUSE_US);
		ret = kmod_module_remove_module(module, 0);
	}
	kmod_module_unref(module);
	return ret;
}

int module_unload(bool force, struct error *error)
{
	int ret;

	if (!module_is_loaded())
		return 0;
	ret = force ? 0 : check_unused(error);
	if (ret)
		return ret;
	ret = remove_module();
	if (ret == -EAGAIN)
		return error_set(
			error, -EBUSY,
			"a process is in the middle of reading from the module; try again, or end it");
	if (ret)
		return error_set(error, ret, "cannot unload the module: %s%s",
				 strerror(-ret),
				 ret == -EPERM ? "; run this as root" : "");
	return 0;
}

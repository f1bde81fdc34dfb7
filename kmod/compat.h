/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef FPMODE_COMPAT_H
#define FPMODE_COMPAT_H

/* Kbuild includes this first. It imitates the newest kernel's interfaces. */

#define pr_fmt(format) KBUILD_MODNAME ": " format

#include <linux/version.h>

/* dkms.conf has DKMS skip the same kernels. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "fpmode needs Linux 6.1 or later"
#endif
#if !defined(CONFIG_X86_64) && !defined(CONFIG_ARM64)
#error "fpmode runs on x86-64 and arm64"
#endif
#if !defined(CONFIG_TRACEPOINTS) || !defined(CONFIG_PROC_FS) || \
	!defined(CONFIG_NET) || !defined(CONFIG_SMP)
#error "fpmode needs CONFIG_TRACEPOINTS, CONFIG_PROC_FS, CONFIG_NET and CONFIG_SMP"
#endif
#if defined(CONFIG_X86_64) && !defined(CONFIG_USER_RETURN_NOTIFIER)
#error "fpmode needs CONFIG_USER_RETURN_NOTIFIER, which CONFIG_KVM selects"
#endif
#ifdef CONFIG_PREEMPT_RT
/* The fork probe allocates, and the architectures guard the FPU otherwise. */
#error "fpmode's module does not support PREEMPT_RT; its ptrace back end does"
#endif

#include <linux/sched.h>

/* New in 6.4, and in later releases of 6.1. */
#ifndef PF_USER_WORKER
#define PF_USER_WORKER PF_IO_WORKER
#endif

/* 6.5 dropped the argument for the VMAs. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 5, 0)
#define compat_get_user_page(mm, address, page) \
	get_user_pages_remote(mm, address, 1, 0, page, NULL, NULL)
#else
#define compat_get_user_page(mm, address, page) \
	get_user_pages_remote(mm, address, 1, 0, page, NULL)
#endif

/* 6.6 gave dumps a struct genl_info. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 6, 0)
#define genl_info_dump(callback) genl_dumpit_info(callback)
#endif

/* New in 6.12, with the delayed dequeue that it sees through. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
#define task_is_runnable(task) READ_ONCE((task)->on_rq)
#endif

/* 6.16 added group_dead to the sched_process_exit tracepoint. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 16, 0)
#define COMPAT_EXIT_PARAMETERS(task) struct task_struct *task
#else
#define COMPAT_EXIT_PARAMETERS(task) struct task_struct *task, bool group_dead
#endif

/*
 * 6.16 moved struct fpu behind struct task_struct. Its x86_task_fpu() is a
 * function that is not exported when CONFIG_X86_DEBUG_FPU is set.
 */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 16, 0)
#define compat_task_fpu(task) (&(task)->thread.fpu)
#else
#define compat_task_fpu(task) ((struct fpu *)((task) + 1))
#endif

/* 6.17 renamed the unbound workqueue. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 17, 0)
#define system_dfl_wq system_unbound_wq
#endif

#endif

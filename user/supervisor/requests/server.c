// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A task has only one tracer, so `get`, `set` and `debug` ask its supervisor, on
 * an abstract socket named after it. With its request the client passes the
 * target's /proc/PID/mem, open: the kernel gives that only to those who may
 * debug the target. The supervisor never waits for a client.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/proc.h"
#include "supervisor/core/core.h"
#include "supervisor/debug/debugger.h"

#define PROTOCOL 1
#define PROTOCOL_DEBUG \
	0x101 /* the same request, for a stream to serve gdb on */
#define CLIENT_PATIENCE_S 30

struct request {
	uint32_t protocol;
	int32_t witness; /* the thread whose memory comes with it */
	int32_t pid, tid;
	struct register_change change;
};

/* It comes with that stream, or a file with a struct thread_state for each thread. */
struct reply {
	int32_t result;
	uint32_t beside_module;
	struct error error;
};

union descriptor_message {
	struct cmsghdr header;
	char space[CMSG_SPACE(sizeof(int))];
};

static socklen_t make_address(struct sockaddr_un *address, pid_t supervisor)
{
	struct stat namespace = { 0 };

	stat("/proc/self/ns/pid", &namespace);
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       sprintf(address->sun_path + 1, "fpmode/%lu/%d", namespace.st_ino,
		       supervisor);
}

static int send_with_file(int socket, const void *data, size_t size, int fd)
{
	union descriptor_message control = {
		.header = { .cmsg_len = CMSG_LEN(sizeof(fd)),
			    .cmsg_level = SOL_SOCKET,
			    .cmsg_type = SCM_RIGHTS }
	};
	struct iovec iov = { (void *)data, size };
	struct msghdr message = { .msg_iov = &iov,
				  .msg_iovlen = 1,
				  .msg_control = &control };

	message.msg_controllen = fd < 0 ? 0 : sizeof(control);
	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return sendmsg(socket, &message, MSG_NOSIGNAL) < 0 ? last_error() : 0;
}

static int receive_with_file(int socket, void *data, size_t size, int *fd)
{
	union descriptor_message control = { 0 };
	struct iovec iov = { data, size };
	/* With no room for padding, the kernel cannot slip in a second file. */
	struct msghdr message = { .msg_iov = &iov,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(*fd)) };
	ssize_t length =
		TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));

	if (length < 0)
		return last_error();
	if (control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return length == (ssize_t)size ? 0 : -EPROTO;
}

void signal_when_ready(int fd)
{
	fcntl(fd, F_SETOWN, getpid());
	fcntl(fd, F_SETFL, O_NONBLOCK | O_ASYNC);
}

/* Without the socket only `get` and `set` fail, and they say why. */
void server_start(struct supervisor *supervisor)
{
	struct sockaddr_un address;
	socklen_t length;

	if (supervisor->listener >= 0)
		return;
	length = make_address(&address, getpid());
	supervisor->listener =
		socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	signal_when_ready(supervisor->listener);
	if (!bind(supervisor->listener, (struct sockaddr *)&address, length))
		listen(supervisor->listener, SOMAXCONN);
}

void server_stop(struct supervisor *supervisor)
{
	close_at_scope_end(&supervisor->listener);
	for (size_t i = 0; i < CLIENTS_MAX; i++)
		close_at_scope_end(&supervisor->clients[i]);
}

static bool proves_access(int proof, pid_t tid)
{
	char path[PROC_PATH_MAX], byte;
	struct stat given, real;

	/*
	 * Address zero gives EIO only through a readable descriptor to memory
	 * that still exists, not to what an earlier program had there.
	 */
	errno = 0;
	return !fstat(proof, &given) &&
	       !stat(proc_path(path, tid, "mem"), &real) &&
	       given.st_dev == real.st_dev && given.st_ino == real.st_ino &&
	       (pread(proof, &byte, 1, 0) > 0 || errno == EIO);
}

static pid_t peer_of(int socket)
{
	struct ucred peer = { 0 };
	socklen_t size = sizeof(peer);

	getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	return peer.pid;
}

static int serve_debugger(struct task *task, int client, int *file,
			  struct error *error)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_set(error, last_error(),
				 "its supervisor cannot make a socket: %m");
	*file = ends[0];
	return debugger_attach(task, ends[1], peer_of(client), error);
}

static int serve_threads(struct task *task, const struct request *request,
			 int *file, struct error *error)
{
	const struct supervisor *supervisor = task->supervisor;
	thread_list threads CLEANUP_ARRAY = {};
	struct live_request live = { .pid = request->pid,
				     .tid = request->tid,
				     .change = request->change };

	for_each_register(r)
		if (live.change.mask[r] & ~register_table[r].control)
			return error_set(error, -EINVAL,
					 "the request sets reserved bits");
	if (supervisor->options.plan &&
	    plan_check_change(supervisor->options.plan, &live.change, error))
		return -EINVAL;
	process_stop(task->process, NULL, live.tid);
	*file = memfd_create("fpmode-threads", MFD_CLOEXEC);
	return live_serve(task->process, &live, &threads, error) ?:
		       thread_list_write(&threads, *file, error);
}

/* The thread that @request names, if @proof is its memory. */
static struct task *find_witness(const struct supervisor *supervisor,
				 const struct request *request, int proof)
{
	struct task *task = task_find(supervisor, request->witness);

	if (!task || !task->process || task->process->pid != request->pid ||
	    !proves_access(proof, request->witness))
		return NULL;
	return task;
}

/* False if the client has not asked yet. */
static bool serve_client(struct supervisor *supervisor, int client)
{
	struct reply reply = { .beside_module =
				       supervisor->options.beside_module };
	int proof CLEANUP_CLOSE = -1, file CLEANUP_CLOSE = -1;
	struct request request;
	struct task *task;
	int ret = receive_with_file(client, &request, sizeof(request), &proof);

	if (ret == -EAGAIN)
		return false;
	if (ret || (request.protocol != PROTOCOL &&
		    request.protocol != PROTOCOL_DEBUG))
		reply.result = error_set(
			&reply.error, -EPROTO,
			"its supervisor is another version of fpmode; use that one");
	else if (!(task = find_witness(supervisor, &request, proof)))
		reply.result = error_set(
			&reply.error, -ESTALE,
			"its supervisor does not find it, or it keeps changing; try again");
	else if (request.protocol == PROTOCOL_DEBUG)
		reply.result =
			serve_debugger(task, client, &file, &reply.error);
	else
		reply.result =
			serve_threads(task, &request, &file, &reply.error);
	send_with_file(client, &reply, sizeof(reply), file);
	return true;
}

static void poll_client(struct supervisor *supervisor, int *client)
{
	if (*client >= 0 && serve_client(supervisor, *client)) {
		close(*client);
		*client = -1;
	}
}

void server_serve(struct supervisor *supervisor)
{
	for (size_t i = 0; i < CLIENTS_MAX; i++)
		poll_client(supervisor, &supervisor->clients[i]);
	for (size_t i = 0; i < CLIENTS_MAX; i++) {
		int *slot, client = accept4(supervisor->listener, NULL, NULL,
					    SOCK_CLOEXEC);

		if (client < 0)
			return;
		signal_when_ready(client);
		poll_client(supervisor, &client);
		if (client < 0)
			continue;
		/* The client that has been silent longest makes room. */
		slot = &supervisor->clients[supervisor->next_client++ %
					    CLIENTS_MAX];
		poll_client(supervisor, slot);
		close_at_scope_end(slot);
		*slot = client;
	}
	/* There may be more, but the program's own stops come first. */
	raise(SIGIO);
}

/* Anyone can take an abstract name, so see who has before handing it anything. */
static int connect_to(pid_t tracer)
{
	static const struct timeval patience = { CLIENT_PATIENCE_S, 0 };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;
	socklen_t length = make_address(&address, tracer);

	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (!TEMP_FAILURE_RETRY(
		    connect(fd, (struct sockaddr *)&address, length)) &&
	    peer_of(fd) == tracer)
		return fd;
	close_at_scope_end(&fd);
	return -ENOTCONN;
}

/* A leader that has exited has no memory to open, so any thread will do. */
static int open_proof(pid_t pid, int32_t *witness, struct error *error)
{
	pid_list tids CLEANUP_ARRAY = {};
	int fd = -ESRCH;

	proc_threads(pid, &tids);
	array_for_each(tid, &tids) {
		if (fd != -ESRCH)
			break;
		*witness = *tid;
		fd = proc_open(*tid, "mem", O_RDONLY);
		if (proc_has_memory(*tid))
			continue;
		close_at_scope_end(&fd);
		fd = -ESRCH;
	}
	if (fd == -ESRCH)
		return error_set(error, fd, "no such process");
	if (fd < 0)
		return error_set(
			error, -EPERM,
			"not permitted: it takes the right to debug the process");
	return fd;
}

/* Gives the file that comes with the reply. */
static int ask_once(uint32_t protocol, const struct live_request *live,
		    bool *beside_module, struct error *error)
{
	int server CLEANUP_CLOSE = -1, proof CLEANUP_CLOSE = -1,
		   file CLEANUP_CLOSE = -1;
	struct request request = { .protocol = protocol,
				   .pid = live->pid,
				   .tid = live->tid,
				   .change = live->change };
	struct proc_status status;
	struct reply reply;
	int ret;

	if (proc_status(live->pid, &status) || !status.tracer)
		return -ENOTCONN;
	server = connect_to(status.tracer);
	if (server < 0)
		return server;
	proof = open_proof(live->pid, &request.witness, error);
	if (proof < 0)
		return proof;
	idle_test_finish(live->idle);
	ret = send_with_file(server, &request, sizeof(request), proof);
	ret = ret ?: receive_with_file(server, &reply, sizeof(reply), &file);
	if (ret)
		return error_set(
			error, ret == -EAGAIN ? -ETIMEDOUT : -ESTALE,
			"its supervisor, process %d, does not answer: %s",
			status.tracer, strerror(-ret));
	*beside_module = reply.beside_module;
	if (reply.result < 0)
		return error_set(error, reply.result, "%.1000s",
				 reply.error.text);
	ret = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	return ret < 0 ? error_set(error, last_error(),
				   "cannot take its supervisor's answer: %m") :
			 ret;
}

/* An exec or an exit makes a proof stale, and a new task is not known at once. */
static int ask(uint32_t protocol, const struct live_request *live,
	       bool *beside_module, struct error *error)
{
	int ret = ask_once(protocol, live, beside_module, error);

	for (unsigned int pause_us = 100; ret == -ESTALE && pause_us < 500000;
	     pause_us *= 2) {
		usleep(pause_us);
		ret = ask_once(protocol, live, beside_module, error);
	}
	return ret;
}

int live_ask_supervisor(const struct live_request *live, thread_list *threads,
			bool *beside_module, struct error *error)
{
	int file CLEANUP_CLOSE = ask(PROTOCOL, live, beside_module, error);

	return file < 0 ? file : thread_list_read(threads, file);
}

int supervisor_open_debugger(pid_t pid, struct error *error)
{
	bool beside_module;

	return ask(PROTOCOL_DEBUG, &(struct live_request){ .pid = pid },
		   &beside_module, error);
}

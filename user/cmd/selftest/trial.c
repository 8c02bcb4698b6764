// SPDX-License-Identifier: GPL-2.0
/* No trial lets a process die of a fault, so there is no core dump and no segfault in dmesg. */
#include "cmd/selftest/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <rdma/rdma_user_cm.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/system.h"
#include "model/words.h"
#include "source/verbs.h"

/* These numbers are the same on every architecture, and RHEL 8's headers lack them. */
enum { CALL_IO_URING_SETUP = 425, CALL_IO_URING_REGISTER = 427, CALL_PIDFD_OPEN = 434 };
enum { FAMILY_XDP = 44, LEVEL_XDP = 283, OPTION_XDP_UMEM = 4 };

#define NOBODY		65534
#define UNMAPPED	((void *)8)
#define LOCAL_WRITE	1

static const char *failed(const char *call)
{
	return scratch("%s fails with %s", call, words_errno(errno));
}

static char *new_page(void)
{
	return mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* With capabilities, root would pass the checks that a trial needs to fail. */
static void drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	syscall(SYS_capset, &header, none);
}

/* Forks an undumpable child. It exits after its parent, since a kill would record an event. */
static pid_t start_undumpable_child(void)
{
	pid_t target;
	int ends[2];
	char byte;

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		return -1;
	target = fork();
	close(ends[!!target]);
	if (!target) {
		prctl(PR_SET_DUMPABLE, 0);
		shutdown(ends[1], SHUT_WR);
		_exit(read(ends[1], &byte, 1) != 0);
	}
	return read(ends[0], &byte, 1) ? -1 : target;
}

static const char *kill_child(const struct node *node, const char *device)
{
	pid_t target = fork();

	if (!target) {
		raise(SIGSTOP);
		_exit(0);
	}
	if (target < 0)
		return failed("fork");
	waitpid(target, NULL, WUNTRACED);
	kill(target, SIGKILL);
	waitpid(target, NULL, 0);
	return NULL;
}

static void exit_on_signal(int number)
{
	_exit(number);
}

/* Forks a child that lacks a MADV_DONTFORK page, and then passes it to write() or reads it. */
static const char *use_hole(bool by_call)
{
	char *page = new_page();
	int ends[2];
	pid_t child;

	if (madvise(page, getpagesize(), MADV_DONTFORK) || pipe(ends))
		return failed("madvise or pipe");
	child = fork();
	if (!child) {
		signal(SIGSEGV, exit_on_signal);
		_exit(by_call ? write(ends[1], page, 1) > 0 : *(volatile char *)page);
	}
	return child < 0 || waitpid(child, NULL, 0) < 0 ? failed("fork") : NULL;
}

static const char *do_nothing(const struct node *node, const char *device)
{
	return NULL;
}

static const char *touch_hole(const struct node *node, const char *device)
{
	return use_hole(false);
}

static const char *write_hole(const struct node *node, const char *device)
{
	return use_hole(true);
}

static const char *map_too_much(const struct node *node, const char *device)
{
	struct rlimit before;

	if (getrlimit(RLIMIT_AS, &before) || setrlimit(RLIMIT_AS, &(struct rlimit){ 1, before.rlim_max }))
		return failed("setrlimit");
	new_page();
	setrlimit(RLIMIT_AS, &before);
	return NULL;
}

static const char *clone_and_fail(unsigned long flags, int expected)
{
	long child = syscall(SYS_clone, flags | SIGCHLD, 0, 0, 0, 0);

	if (!child)
		_exit(0);
	return child > 0 ? "clone is allowed" : errno != expected ? failed("clone") : NULL;
}

static const char *clone_bad_flags(const struct node *node, const char *device)
{
	return clone_and_fail(CLONE_THREAD, EINVAL);
}

static const char *clone_namespace(const struct node *node, const char *device)
{
	drop_capabilities();
	return clone_and_fail(CLONE_NEWNS, EPERM);
}

static const char *read_bad_address(const struct node *node, const char *device)
{
	char byte;

	process_vm_readv(getpid(), &(struct iovec){ &byte, 1 }, 1, &(struct iovec){ UNMAPPED, 1 }, 1, 0);
	if (errno != EFAULT)
		return failed("process_vm_readv");
	ptrace(PTRACE_PEEKDATA, getppid(), UNMAPPED, NULL);
	return errno != ESRCH ? failed("ptrace") : NULL;
}

static const char *take_descriptor(const struct node *node, const char *device)
{
	long pidfd;

	drop_capabilities();
	pidfd = syscall(CALL_PIDFD_OPEN, start_undumpable_child(), 0);
	if (pidfd < 0)
		return failed("pidfd_open");
	if (syscall(CALL_PIDFD_GETFD, pidfd, 0, 0) >= 0)
		return "pidfd_getfd is allowed";
	return errno != EPERM ? failed("pidfd_getfd") : NULL;
}

/* The trial provokes no refusal by Yama, because Yama logs each refusal in dmesg. */
static const char *name_ptracer(const struct node *node, const char *device)
{
	if (!node->ptrace_scope.known)
		return "this kernel has no Yama";
	return prctl(PR_SET_PTRACER, getppid()) ? failed("prctl") : NULL;
}

static const char *read_unmapped_mem(const struct node *node, const char *device)
{
	int memory = open("/proc/self/mem", O_RDONLY);
	char byte;

	if (memory < 0)
		return failed("open of /proc/self/mem");
	return pread(memory, &byte, 1, (off_t)UNMAPPED) < 0 ? NULL : "address 8 is mapped";
}

/* Root owns the /proc files of an undumpable process, so root opens them as nobody. */
static const char *open_undumpable_mem(const struct node *node, const char *device)
{
	pid_t target = start_undumpable_child();

	if (!geteuid() && !node->module->sees_all)
		return "root of a container would not be shown the refusal";
	if (!geteuid())
		setfsuid(NOBODY);
	drop_capabilities();
	if (open(scratch("/proc/%d/mem", target), O_RDONLY) >= 0)
		return "the open is allowed";
	return errno != EACCES ? failed("open") : NULL;
}

static const char *filter_ptrace(const struct node *node, const char *device)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ ARRAY_SIZE(code), code }))
		return failed("prctl");
	ptrace(PTRACE_ATTACH, getpid(), NULL, NULL);
	return NULL;
}

static const char *register_pages(const struct node *node, const char *device)
{
	void *(*register_memory)(void *domain, void *start, size_t length, int access) =
		verbs_function("ibv_reg_mr");
	void *(*allocate_domain)(void *context) = verbs_function("ibv_alloc_pd");
	int (*deregister)(void *region) = verbs_function("ibv_dereg_mr");
	const char *problem;
	void *context = verbs_open(device, &problem), *domain, *region;

	if (!context)
		return problem;
	domain = allocate_domain(context);
	if (!domain)
		return failed("ibv_alloc_pd");
	/* The ledger must drop the 2-byte region, and keep the 1-byte region. */
	region = register_memory(domain, new_page(), 2, LOCAL_WRITE);
	if (!region || deregister(region) || !register_memory(domain, new_page(), 1, LOCAL_WRITE))
		return failed("ibv_reg_mr");
	return NULL;
}

/* Completion vectors are counted by the core, so no driver sees the request. */
static const char *create_bad_queue(const struct node *node, const char *device)
{
	void *(*create)(void *context, int entries, void *data, void *channel, int vector) =
		verbs_function("ibv_create_cq");
	const char *problem;
	void *context = verbs_open(device, &problem);

	if (!context)
		return problem;
	return create(context, 1, NULL, NULL, INT32_MAX) ? "the device did not refuse" : NULL;
}

static const char *resolve_without_id(const struct node *node, const char *device)
{
	const struct {
		struct rdma_ucm_cmd_hdr header;
		struct rdma_ucm_resolve_route body;
	} request = { { RDMA_USER_CM_CMD_RESOLVE_ROUTE, sizeof(request.body), 0 }, { .id = UINT32_MAX } };
	int manager = open("/dev/infiniband/rdma_cm", O_RDWR);

	if (manager < 0)
		return failed("/dev/infiniband/rdma_cm");
	return write(manager, &request, sizeof(request)) < 0 ? NULL : "the kernel did not refuse";
}

static const char *register_buffer(const struct node *node, const char *device)
{
	uint64_t parameters[16] = {};
	long ring = syscall(CALL_IO_URING_SETUP, 1, parameters);

	if (ring < 0)
		return failed("io_uring_setup");
	if (syscall(CALL_IO_URING_REGISTER, ring, 0, &(struct iovec){ new_page(), 1 }, 1))
		return failed("io_uring_register");
	return NULL;
}

static const char *register_umem(const struct node *node, const char *device)
{
	/* This is struct xdp_umem_reg: the address, the length and the chunk size. */
	const uint64_t area[] = { (uintptr_t)new_page(), getpagesize(), getpagesize() };
	int xdp = socket(FAMILY_XDP, SOCK_RAW, 0);

	if (xdp < 0)
		return failed("socket(AF_XDP)");
	return setsockopt(xdp, LEVEL_XDP, OPTION_XDP_UMEM, area, sizeof(area)) ? failed("setsockopt") :
										   NULL;
}

static bool has_tag(const struct trial *trial, const struct observed *observed)
{
	return observed->process.actor.tags.count;
}

static bool has_mark(const struct trial *trial, const struct observed *observed)
{
	return observed->process.marks.count;
}

static bool allows_ptracer(const struct trial *trial, const struct observed *observed)
{
	return observed->access.facts & VMPIN_FACT_PTRACER_ALLOWS;
}

/* A device may pin its own queues, but none is one or two bytes long like the trial's regions. */
static bool has_pin(const struct trial *trial, const struct observed *observed)
{
	bool found = false;

	array_for_each(pin, &observed->process.pins) {
		if (pin->length == 2)
			return false;
		found |= !strcmp(pin->owner, trial->feature) && (!trial->each_rdma_device || pin->length == 1);
	}
	return found;
}

static bool has_hole_fault(const struct trial *trial, const struct observed *observed)
{
	array_for_each(event, &observed->events)
		if (event->kind == VMPIN_EVENT_KIND_HOLE_FAULT)
			return true;
	return false;
}

static bool has_handled_fault(const struct trial *trial, const struct observed *observed)
{
	array_for_each(event, &observed->events)
		if (event->kind == VMPIN_EVENT_KIND_CRASH && event->fault_signal == SIGSEGV)
			return has_hole_fault(trial, observed);
	return false;
}

static bool has_last_stack(const struct trial *trial, const struct observed *observed)
{
	array_for_each(event, &observed->events)
		if (event->threads.count && event->threads.items->site)
			return true;
	return false;
}

static bool has_stage(const struct trial *trial, const struct observed *observed)
{
	array_for_each(event, &observed->events)
		if (event->fork_stage == VMPIN_STAGE_NAMESPACES)
			return true;
	return false;
}

static bool has_verb(const struct trial *trial, const struct observed *observed)
{
	array_for_each(event, &observed->events)
		if (event_verb(event) &&
		    event_verb(event)->name == (trial->each_rdma_device ? VMPIN_VERB_CREATE_CQ : VMPIN_VERB_RESOLVE))
			return true;
	return false;
}

static bool has_call(const struct observed *observed, uint32_t call)
{
	array_for_each(event, &observed->events)
		if (event->call == call)
			return true;
	return !call;
}

bool trial_noticed(const struct trial *trial, const struct observed *observed)
{
	if (trial->noticed)
		return trial->noticed(trial, observed);
	return has_call(observed, trial->calls[0]) && has_call(observed, trial->calls[1]);
}

const struct trial *trial_of(const char *feature)
{
	static const struct trial trials[] = {
		{ "lifetime", do_nothing, .noticed = has_tag },
		{ "marks", write_hole, .noticed = has_mark },
		{ "holes", touch_hole, .noticed = has_hole_fault },
		{ "signals", touch_hole, .noticed = has_handled_fault },
		{ "kills", kill_child, .noticed = has_last_stack },
		{ "efault", write_hole, .calls = { VMPIN_CALL_SYSCALL } },
		{ "mappings", map_too_much, .calls = { VMPIN_CALL_MMAP } },
		{ "fork", clone_bad_flags, .calls = { VMPIN_CALL_THREAD } },
		{ "fork-stages", clone_namespace, .noticed = has_stage },
		{ "ptrace", read_bad_address, .calls = { VMPIN_CALL_VM_READV, VMPIN_CALL_PTRACE } },
		{ "pidfd", take_descriptor, .calls = { VMPIN_CALL_PIDFD_GETFD } },
		{ "yama", name_ptracer, .noticed = allows_ptracer },
		{ "proc-mem", read_unmapped_mem, .calls = { VMPIN_CALL_MEM_READ } },
		{ "proc-open", open_undumpable_mem, .calls = { VMPIN_CALL_MEM_OPEN } },
		{ "seccomp", filter_ptrace, .calls = { VMPIN_CALL_PTRACE } },
		{ "rdma", register_pages, .noticed = has_pin, .each_rdma_device = true },
		{ "verbs", create_bad_queue, .noticed = has_verb, .each_rdma_device = true },
		{ "rdma-cm", resolve_without_id, .noticed = has_verb },
		{ "io_uring", register_buffer, .noticed = has_pin },
		{ "xdp", register_umem, .noticed = has_pin },
		{ "oom", .why_not = "it would take memory from jobs" },
		{ "verbs-child", .why_not = "the kernel would log an error" },
		{ NULL, .why_not = "it needs a device for itself" },
	};
	const struct trial *trial = trials;

	while (trial->feature && strcmp(trial->feature, feature) != 0)
		trial++;
	return trial;
}

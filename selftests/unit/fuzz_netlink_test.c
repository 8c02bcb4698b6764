// SPDX-License-Identifier: GPL-2.0
/* Replies of the module's shape with arbitrary values, some damaged too, from decoding to text. */
#include <errno.h>
#include <linux/magic.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "diagnose/address.h"
#include "diagnose/coverage.h"
#include "diagnose/diagnose.h"
#include "lib/arena.h"
#include "model/pins.h"
#include "diagnose/fold.h"
#include "diagnose/job/rules.h"
#include "job/collect.h"
#include "output/prometheus.h"
#include "output/text.h"
#include "source/module/decode.h"

#include "lib/fuzz.h"
#include "lib/harness.h"

#define LONGEST_REPLY	(1 << 18)
#define PAGE		4096
#define IMAGE_ID	1
#define SITE_ID		2

/*
 * A letter for each attribute of a set, from number 2 on. Small letters are values, as put_value()
 * makes them, and capitals are nests. A star in front means that it repeats.
 */
static const char *const sets[] = {
	['S'] = "wqqf*Fqqqqqqqqqqf",	/* status */
	['F'] = "skssnq",		/* feature */
	['V'] = "qqrsqqwmmqqqb",	/* vma */
	['N'] = "qqw",			/* pinned */
	['I'] = "wiwqqbb",		/* site */
	['A'] = "pppqwse*qpf",		/* actor */
	['M'] = "qqt",			/* mark */
	['P'] = "qqofwqtkqqqqkqq",	/* pin */
	['H'] = "qqAVtf*Pqq",		/* hole */
	['U'] = "qqqqqqqpfqqqqfqfqqqqqqq", /* usage */
	['C'] = "qqq*Vqq",		/* totals */
	['T'] = "qqffqsbqf",		/* tasks */
	['L'] = "qpf",			/* lock */
	['R'] = "AUCTL",		/* process */
	['D'] = "wwwwwwwwqqq",		/* creds */
	['X'] = "xDDp",			/* access */
	['O'] = "Aq",			/* holder */
	['G'] = "pffptp",		/* threads */
	['B'] = "ppsactqyqpquqcqtq",	/* thread */
	['Z'] = "qqqqqqqqq*Of",	/* shortage */
	['Y'] = "tfqqqqqqqwl",		/* history */
	['K'] = "cqpqs",		/* notice */
	['E'] = "qcxqqqAtUcqnqqccwcctpAXH*VqqqcTCowsq*OwqcqcZk*s*KG", /* event */
};

static char *any_name(void)
{
	static const char *const names[] = {
		"", "[heap]", "[stack]", "/dev/shm/x (deleted)", "/dev/nvidia0", "/secretmem", "/a/b/c",
		"/dev/infiniband/uverbs0", "/lib/libc.so.6", "/lib/libibverbs.so.1", "/lib/libucs.so",
		"/lib/libmpi.so.40", "malloc", "abort", "dlsym", "ibv_reg_mr", "main", "fork", "signal",
	};

	return (fuzz_one_in(4) ? fuzz_mutate_string : xstrdup)(fuzz_pick(names));
}

static void put_bytes(struct nl_msg *reply, int type, const char *seed, size_t size)
{
	struct fuzz_input input = fuzz_mutate(seed, size);

	must(!nla_put(reply, type, (int)input.size, input.data));
	free(input.data);
}

static uint32_t any_word(char kind)
{
	static const uint32_t errors[] = { 0, EPERM, ESRCH, EIO, EAGAIN, ENOMEM, EACCES, EFAULT, EINVAL };
	static const uint32_t magics[] = { 0, TMPFS_MAGIC, HUGETLBFS_MAGIC, S_IFREG, S_IFCHR };

	if (fuzz_one_in(30))
		return fuzz_number();
	switch (kind) {
	case 'a':
		return "RSSSDT"[fuzz_below(6)];
	case 'c':
		return fuzz_below(17);
	case 'k':
		return fuzz_below(8);
	case 'm':
		return fuzz_pick(magics);
	case 'n':
		return fuzz_pick(errors);
	case 'p':
		return fuzz_below(3);
	case 'x':
		return fuzz_below(1 << 19) & ~fuzz_below(1 << 19);
	default:
		return fuzz_number();
	}
}

static void put_value(struct nl_msg *reply, int type, char kind)
{
	static const char *const owners[] = { "rdma", "rdma", "io_uring", "vfio", "xdp", "\033x" };
	static const char environment[] =
		"PMI_RANK=1\0SLURM_JOB_ID=8\0SLURMD_NODENAME=n07\0RDMAV_FORK_SAFE=1\0LD_PRELOAD=a.so";
	uint32_t lock[VMPIN_FUTEX_BYTES / 4], line[VMPIN_LINE_RINGS * VMPIN_LINE_SLOTS];
	char *name;

	switch (kind) {
	case 'b':
		put_bytes(reply, type, "\1\0\0\0\2\0\0\0\3\0\0", 12);
		break;
	case 'e':
		put_bytes(reply, type, environment, sizeof(environment));
		break;
	case 'f':
		must(fuzz_one_in(2) || !nla_put_flag(reply, type));
		break;
	case 'y':
		must(!nla_put_u64(reply, type, fuzz_one_in(4) ? fuzz_number() : SYS_futex));
		break;
	case 'u':
		for (size_t i = 0; i < ARRAY_SIZE(lock); i++)
			lock[i] = fuzz_below(3);
		put_bytes(reply, type, (char *)lock, sizeof(lock));
		break;
	case 'l':
		for (size_t i = 0; i < ARRAY_SIZE(line); i++)
			line[i] = fuzz_number();
		must(!nla_put(reply, type, sizeof(line), line));
		break;
	case 'i':
		must(!nla_put_u32(reply, type, IMAGE_ID));
		break;
	case 'o':
		must(!nla_put_string(reply, type, fuzz_pick(owners)));
		break;
	case 'q':
		must(!nla_put_u64(reply, type, fuzz_number()));
		break;
	case 'r':
		must(!nla_put_u64(reply, type, fuzz_below(UINT64_MAX)));
		break;
	case 's':
		name = any_name();
		must(!nla_put_string(reply, type, name));
		free(name);
		break;
	case 't':
		must(!nla_put_u32(reply, type, SITE_ID + fuzz_below(2)));
		break;
	default:
		must(!nla_put_u32(reply, type, any_word(kind)));
	}
}

static void put_nest(struct nl_msg *reply, int type, char set)
{
	struct nlattr *nest = nla_nest_start(reply, type);
	int member = VMPIN_PAD + 1;

	for (const char *kind = sets[(int)set]; *kind; kind++, member++) {
		uint64_t count = *kind == 'L' ? fuzz_one_in(4) : !fuzz_one_in(6);

		if (*kind == '*') {
			count = fuzz_below(4);
			kind++;
		}
		/* Without it the whole reply is refused. */
		if (set == 'P' && member == VMPIN_PIN_OWNER)
			count = 1;
		while (count--)
			(*kind < 'a' ? put_nest : put_value)(reply, member, *kind);
	}
	nla_nest_end_keep_empty(reply, nest);
}

static struct nl_msg *make_reply(void)
{
	static const struct {
		int type;
		char set;
		unsigned int fewest, most;
	} items[] = {
		{ VMPIN_A_IMAGE, 'N', 1, 1 }, { VMPIN_A_IMAGE_VMA, 'V', 0, 2 },
		{ VMPIN_A_SITE, 'I', 2, 2 }, { VMPIN_A_STATUS, 'S', 1, 1 },
		{ VMPIN_A_PROCESS, 'R', 1, 1 }, { VMPIN_A_ACCESS, 'X', 0, 1 },
		{ VMPIN_A_VMA, 'V', 0, 3 }, { VMPIN_A_PINNED, 'N', 0, 2 }, { VMPIN_A_MARK, 'M', 0, 2 },
		{ VMPIN_A_HOLE, 'H', 0, 1 }, { VMPIN_A_PIN, 'P', 0, 3 }, { VMPIN_A_THREADS, 'G', 0, 1 },
		{ VMPIN_A_THREAD, 'B', 0, 3 }, { VMPIN_A_HISTORY, 'Y', 0, 2 },
		{ VMPIN_A_EVENT, 'E', 1, 4 }, { VMPIN_A_THREAD, 'B', 0, 3 }, { VMPIN_A_HISTORY, 'Y', 0, 2 },
	};
	struct nl_msg *reply = nlmsg_alloc_size(LONGEST_REPLY);

	must(reply);
	for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
		uint64_t count = items[i].fewest + fuzz_below(items[i].most - items[i].fewest + 1);

		while (count--)
			put_nest(reply, items[i].type, items[i].set);
	}
	return reply;
}

static char *any_name_or_none(void)
{
	char *name = any_name(), *kept = fuzz_one_in(4) ? NULL : arena_strdup(name);

	free(name);
	return kept;
}

/* In place of the symbols, which would need real files. */
static void invent_stack(struct site *site)
{
	for (uint64_t depth = fuzz_below(5); depth; depth--) {
		struct frame *frame = arena_add(&site->stack);

		frame->address = fuzz_number();
		frame->object = any_name_or_none();
		frame->function = any_name_or_none();
		frame->file = any_name_or_none();
		frame->interrupted = fuzz_one_in(8);
		frame->python = !frame->object && fuzz_one_in(2);
	}
}

static struct maybe any_setting(void)
{
	return fuzz_one_in(4) ? (struct maybe){} : known(fuzz_number());
}

static void invent_settings(struct node *node)
{
	struct maybe *const settings[] = {
		&node->copies_pins, &node->ptrace_scope, &node->overcommit_memory, &node->commit_limit,
		&node->committed, &node->memory, &node->swap, &node->max_map_count, &node->threads_max,
		&node->pid_max, &node->threads,
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		*settings[i] = any_setting();
}

static void render(const struct node *node, const struct process *process, json_t *findings,
		   const struct events *events)
{
	json_t *coverage = coverage_new(node, COVERS_EVENTS | COVERS_PINS, 0);
	json_t *answer = json_pack("{so so}", "coverage", coverage, "findings", findings);
	struct snapshots kills = snapshots_of_wanted_kills(events);
	struct verdict verdict;
	struct jobs jobs = {};
	struct terminal term;
	size_t size;
	char *text;

	collect_threads(&jobs, &kills, node->host, 0);
	jobs_merge(&jobs);
	diagnose_jobs(&jobs, findings);
	verdict = verdict_of(&jobs, fold_findings(findings));
	coverage_process(coverage, process, 4096);
	coverage_finish(coverage);
	term = term_open(open_memstream(&text, &size));
	text_print_answer(&term, answer, &verdict, fuzz_one_in(2));
	prometheus_print(node, term.to);
	fclose(term.to);
	if (!fuzz_is_plain_text(text, size))
		fail("not plain text: %s", text);
	free(text);
	json_decref(verdict.folded);
	jobs_close(&jobs);
	json_decref(answer);
}

static void diagnose(const struct decoder *decoder)
{
	struct node node = {
		.host = "n1", .kernel = "6.1", .page_size = PAGE, .module = decoder->status
	};
	struct process *process = decoder->process;
	const struct address_space space = {
		process, fuzz_one_in(2), PAGE, 47, pin_index_of(&process->pins)
	};
	json_t *findings = json_array();

	invent_settings(&node);
	array_for_each(definition, &decoder->definitions)
		if (definition->site)
			invent_stack(definition->site);
	array_for_each(event, decoder->events)
		event->wanted = true;
	diagnose_events(&node, decoder->events, findings);

	process->access = fuzz_one_in(2) ? decoder->access : NULL;
	if (process->lock)
		process->lock->stuck = fuzz_one_in(2);
	pins_find_hidden(process);
	diagnose_process(&node, process, findings);
	json_decref(address_describe(&space, &(struct frame){ .address = fuzz_number() }));
	render(&node, process, findings, decoder->events);
}

static void decode_and_diagnose(const void *attributes, size_t size, bool damaged)
{
	struct decoder decoder = {
		.status = &(struct module_status){},
		.process = &(struct process){},
		.events = &(struct events){},
		.access = &(struct access){},
	};
	int err = decode_message(&decoder, attributes, size);

	must(!err || (damaged && err == -EBADMSG));
	if (!err)
		diagnose(&decoder);
	arena_release();
}

static void whole_round(void)
{
	struct nl_msg *reply = make_reply();

	decode_and_diagnose(nlmsg_data(nlmsg_hdr(reply)), nlmsg_datalen(nlmsg_hdr(reply)), false);
	nlmsg_free(reply);
}

TEST(any_values_give_plain_text)
{
	EXPECT_EQ(0, fuzz_failures(whole_round, 600));
}

static void damaged_round(void)
{
	struct nl_msg *reply = make_reply();
	size_t size = nlmsg_datalen(nlmsg_hdr(reply));
	unsigned char *bytes = nlmsg_data(nlmsg_hdr(reply));
	struct fuzz_input input = fuzz_mutate(bytes, size);

	decode_and_diagnose(input.data, input.size, true);
	/* An edit that moves the rest seldom gets past the decoder. One in place often does. */
	for (uint64_t flips = 1 + fuzz_below(8); flips; flips--)
		bytes[fuzz_below(size)] ^= 1 << fuzz_below(8);
	decode_and_diagnose(bytes, size, true);
	free(input.data);
	nlmsg_free(reply);
}

TEST(damaged_replies_are_refused_or_harmless)
{
	EXPECT_EQ(0, fuzz_failures(damaged_round, 600));
}

TEST_HARNESS_MAIN

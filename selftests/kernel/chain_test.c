// SPDX-License-Identifier: GPL-2.0
/* Recipes, on a list that is no interpreter's: what they copy, their limits, and who gets the copy. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include "uapi/vmpin_chain.h"

#include "lib/query.h"
#include "lib/test.h"

#define SECRET "a word of memory"

static struct item {
	struct item *next;
	uint64_t length;
	char text[32];
} items[2] = { { &items[1], sizeof(SECRET), SECRET }, { NULL, 5, "last" } };

static struct list {
	pthread_t owner;
	struct item *first;
} list;

static const struct vmpin_recipe recipe = {
	.name = 7, .window_size = 640, .head = { 1, { offsetof(struct list, first) } },
	.check = { 1, { offsetof(struct item, length) } }, .check_value = sizeof(SECRET),
	.nr_fields = 1,
	.fields = { { .count_at = offsetof(struct item, length), .most = sizeof(items->text),
		      .forms = { { offsetof(struct item, text), 1, 0 } } } },
};

static void own_list(void)
{
	pthread_key_t key;

	list = (struct list){ pthread_self(), items };
	/* Only a page that was written is the process's own, and is read. */
	*(volatile uint64_t *)&items[0].length = sizeof(SECRET);
	*(volatile uint64_t *)&items[1].length = 5;
	must(!pthread_key_create(&key, NULL) && !pthread_setspecific(key, &list));
}

static pid_t start_sleeper(void)
{
	pid_t child = fork();

	if (!child) {
		pause();
		_exit(1);
	}
	while (!strstr(file_read(text_of("/proc/%d/status", child)), "State:\tS"))
		usleep(10000);
	return child;
}

static int ask_live(struct query *query, pid_t pid, const char *proof, const void *recipes, size_t size)
{
	struct nl_msg *request = query_request(query, VMPIN_CMD_GET_THREADS, pid);
	int auxv = open_proof(pid), memory = proof ? open(proof, O_RDONLY) : -1, error;

	must(!nla_put_u32(request, VMPIN_A_PROOF_FD, auxv) &&
	     !nla_put(request, VMPIN_A_RECIPES, (int)size, recipes));
	must(!proof || !nla_put_u32(request, VMPIN_A_MEMORY_FD, memory));
	error = query_ask(query, request);
	close(auxv);
	close(memory);
	return error;
}

static bool tells_secret(const struct query *query)
{
	return query->size && memmem(query->attributes, query->size, SECRET, sizeof(SECRET));
}

TEST(only_that_processes_open_memory_is_proof)
{
	REQUIRE_MODULE();
	struct query query;
	pid_t child;

	own_list();
	child = start_sleeper();
	must(query_open(&query));
	EXPECT_EQ(0, ask_live(&query, child, text_of("/proc/%d/mem", child), &recipe, sizeof(recipe)));
	EXPECT_TRUE(tells_secret(&query));
	EXPECT_EQ(2, query_count(&query, VMPIN_A_LINK));
	/* A reader that knows no links counts the image and the site. */
	EXPECT_EQ(2, nested_number(query_item(&query, VMPIN_A_SITE), VMPIN_SITE_ID));
	EXPECT_EQ(EACCES, ask_live(&query, child, NULL, &recipe, sizeof(recipe)));
	EXPECT_EQ(EACCES, ask_live(&query, child, "/proc/self/mem", &recipe, sizeof(recipe)));
	EXPECT_EQ(EACCES, ask_live(&query, child, text_of("/proc/%d/auxv", child), &recipe, sizeof(recipe)));
}

TEST(a_recipe_past_a_limit_is_refused_and_any_other_is_safe)
{
	REQUIRE_MODULE();
	struct vmpin_recipe bad[4] = { recipe, recipe, recipe, recipe };
	const char *memory;
	struct query query;
	pid_t child;

	items[1].next = items;
	own_list();
	child = start_sleeper();
	memory = text_of("/proc/%d/mem", child);
	must(query_open(&query));
	bad[0].window_size = VMPIN_MAX_WINDOW + 128;
	bad[1].nr_fields = VMPIN_MAX_FIELDS + 1;
	bad[2].fields[0].path.steps = VMPIN_MAX_STEPS + 1;
	bad[3].fields[0].most = VMPIN_MAX_LINK_BYTES;
	for (size_t i = 0; i < 4; i++)
		EXPECT_EQ(EINVAL, ask_live(&query, child, memory, &bad[i], sizeof(recipe)));
	EXPECT_EQ(EINVAL, ask_live(&query, child, memory, &recipe, sizeof(recipe) - 1));

	EXPECT_EQ(0, ask_live(&query, child, memory, &recipe, sizeof(recipe)));
	EXPECT_TRUE(nested_number(query_item(&query, VMPIN_A_SITE), VMPIN_SITE_CHAIN_FLAGS) & VMPIN_CHAIN_CUT);
	for (unsigned int round = 0, seed = 1; round < 300; round++) {
		int error;

		bad[0] = recipe;
		for (int edits = 0; edits < 3; edits++)
			((uint8_t *)bad)[rand_r(&seed) % offsetof(struct vmpin_recipe, fields[1])] = rand_r(&seed);
		error = ask_live(&query, child, memory, bad, sizeof(recipe));
		ASSERT_TRUE(!error || error == EINVAL);
	}
}

/* Its links are too large for one message, and the first is another at each look. */
TEST(a_long_chain_that_changes_is_sent_whole)
{
	REQUIRE_MODULE();
	static struct { struct item item; char rest[20000]; } large[2];
	struct vmpin_recipe wide = recipe;
	struct query query;
	pid_t child;

	memset(large, 1, sizeof(large));
	large[0].item = (struct item){ &large[1].item, sizeof(large->rest), "" };
	large[1].item = (struct item){ NULL, sizeof(large->rest), "" };
	wide.check_value = sizeof(large->rest);
	wide.fields[0].most = sizeof(large->rest);
	own_list();
	list.first = &large[0].item;
	child = fork();
	if (!child)
		for (;;)
			++*(volatile uint64_t *)large[0].item.text;
	must(query_open(&query));
	usleep(100000);
	EXPECT_EQ(0, ask_live(&query, child, text_of("/proc/%d/mem", child), &wide, sizeof(wide)));
	EXPECT_EQ(2, query_count(&query, VMPIN_A_LINK));
}

/* Returns whether the tagging socket, and in *@other another of the same user, is told of its list. */
static bool kill_tells_secret(void (*prepare)(void), bool *other)
{
	struct query queries[2];
	struct nl_msg *request;
	bool told[2];
	pid_t child;

	must(query_open(&queries[0]) && query_open(&queries[1]));
	request = query_request(queries, VMPIN_CMD_LISTEN, 0);
	must(!nla_put_flag(request, VMPIN_A_NEW_TAG) &&
	     !nla_put(request, VMPIN_A_RECIPES, sizeof(recipe), &recipe) && !query_ask(queries, request));
	own_list();
	child = fork();
	if (!child) {
		prepare();
		raise(SIGKILL);
	}
	wait_for(child);
	for (int i = 0; i < 2; i++) {
		request = query_request(&queries[i], VMPIN_CMD_GET_EVENTS, child);
		must(!nla_put_flag(request, VMPIN_A_KILLS) && !query_ask(&queries[i], request));
		must(query_count(&queries[i], VMPIN_A_THREAD));
		told[i] = tells_secret(&queries[i]);
	}
	*other = told[1];
	return told[0];
}

static void do_nothing(void)
{
}

FIXTURE(yama) {};
FIXTURE_SETUP(yama) {}
FIXTURE_TEARDOWN(yama) {}
FIXTURE_VARIANT(yama) { const char *scope; bool sender, other; };
FIXTURE_VARIANT_ADD(yama, off) { "0", true, true };
FIXTURE_VARIANT_ADD(yama, descendants) { "1", true, false };
FIXTURE_VARIANT_ADD(yama, administrators) { "2", false, false };

TEST_F(yama, the_copy_goes_to_who_could_attach)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	bool other;

	set_sysctl("kernel.yama.ptrace_scope", variant->scope);
	become_user(USER_ID);
	EXPECT_EQ(variant->sender, kill_tells_secret(do_nothing, &other));
	EXPECT_EQ(variant->other, other);
}

TEST(a_reader_in_a_namespace_of_its_own_could_not_attach)
{
	REQUIRE_MODULE();
	REQUIRE_DISPOSABLE();
	struct nl_msg *request;
	struct query query;
	bool other;

	set_sysctl("kernel.yama.ptrace_scope", "0");
	become_user(USER_ID);
	ASSERT_TRUE(kill_tells_secret(do_nothing, &other));
	must(!unshare(CLONE_NEWUSER) && query_open(&query));
	request = query_request(&query, VMPIN_CMD_GET_EVENTS, 0);
	must(!nla_put_flag(request, VMPIN_A_KILLS) && !query_ask(&query, request));
	EXPECT_EQ(0, query_count(&query, VMPIN_A_THREAD));
	EXPECT_FALSE(tells_secret(&query));
}

static void close_up(void)
{
	must(!prctl(PR_SET_DUMPABLE, 0));
}

TEST(nothing_is_copied_of_a_process_that_is_not_dumpable)
{
	REQUIRE_MODULE();
	REQUIRE_ROOT();
	bool other;

	EXPECT_FALSE(kill_tells_secret(close_up, &other));
}

TEST_HARNESS_MAIN

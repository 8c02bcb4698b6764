// SPDX-License-Identifier: GPL-2.0
/* Random pins, releases, mappings, forks and exits, against a model. VMPIN_SEED picks another run. */
#include "lib/owner.h"
#include "lib/query.h"
#include "lib/test.h"

#define PAGES 48
#define MAX_PINS 24
#define MAX_SPAN 8
#define STEPS 400
#define CHILD_STEPS 12
/* Far from where the kernel puts mappings, so that nothing else moves into a gap. */
#define ARENA ((char *)(1UL << 36))

/* A page gets a new generation whenever the address gets new memory; 0 while it is unmapped. */
struct model {
	unsigned int generations[PAGES], last_generation;
	struct modelled_pin {
		struct held *held;
		unsigned int generations[PAGES];
	} pins[MAX_PINS];
	size_t count;
};

static size_t below(size_t bound)
{
	return (size_t)random() % bound;
}

static void remap(struct model *model, size_t first, size_t count, bool mapped)
{
	char *start = ARENA + first * PAGE_BYTES;

	must(!munmap(start, count * PAGE_BYTES));
	must(!mapped || mmap(start, count * PAGE_BYTES, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == start);
	for (size_t i = first; i < first + count; i++)
		model->generations[i] = mapped ? ++model->last_generation : 0;
}

static void pin(struct model *model, size_t first, size_t count)
{
	const struct owner *owner = below(2) && rdma_is_present() ? &rdma_owner : any_owner();
	size_t head = below(PAGE_BYTES / 2), tail = below(PAGE_BYTES / 2);
	struct modelled_pin *made = &model->pins[model->count];
	bool mapped = true;

	for (size_t i = first; i < first + count; i++)
		mapped &= model->generations[i] != 0;
	made->held = try_pin(owner, ARENA + first * PAGE_BYTES + head,
			     count * PAGE_BYTES - head - tail);
	must(!made->held == !mapped);
	memcpy(made->generations, model->generations, sizeof(made->generations));
	model->count += mapped;
}

static void release(struct model *model, size_t index)
{
	release_pin(model->pins[index].held);
	model->pins[index] = model->pins[--model->count];
}

static uint64_t pages_counted(const struct nlattr *listed, int type)
{
	return nested(listed, type) ? nested_number(listed, type) : 0;
}

static bool agrees(const struct model *model, const struct modelled_pin *modelled,
		   const struct nlattr *listed)
{
	const struct held *held = modelled->held;
	size_t offset = held->start - ARENA, replaced = 0, unmapped = 0;

	for (size_t i = offset / PAGE_BYTES; i * PAGE_BYTES < offset + held->length; i++) {
		unmapped += !model->generations[i];
		replaced += model->generations[i] &&
			    model->generations[i] != modelled->generations[i];
	}
	return nested_number(listed, VMPIN_PIN_START) == (unsigned long)held->start &&
	       nested_number(listed, VMPIN_PIN_LENGTH) == held->length &&
	       !strcmp(nla_data(nested(listed, VMPIN_PIN_OWNER)), held->owner->name) &&
	       pages_counted(listed, VMPIN_PIN_REPLACED_PAGES) == replaced &&
	       pages_counted(listed, VMPIN_PIN_UNMAPPED_PAGES) == unmapped &&
	       nested_number(listed, VMPIN_PIN_STATE) ==
	       (replaced || unmapped ? VMPIN_PIN_STALE : VMPIN_PIN_LIVE);
}

static void compare(const struct model *model, int step)
{
	struct nlattr *listed;
	struct query query;
	int left;

	must(query_open(&query));
	must(!query_ask(&query, query_request(&query, VMPIN_CMD_GET_PINS, getpid())));
	if (query_count(&query, VMPIN_A_PIN) != model->count)
		fail("step %d: %u pins are listed, not %zu", step, query_count(&query, VMPIN_A_PIN),
		     model->count);
	for (const struct modelled_pin *at = model->pins; at < model->pins + model->count; at++) {
		bool found = false;

		query_for_each(listed, &query, VMPIN_A_PIN, left)
			found |= agrees(model, at, listed);
		if (!found)
			fail("step %d: the pin at %p is listed otherwise", step, at->held->start);
	}
	query_close(&query);
}

static void walk(struct model *model, int steps, int depth)
{
	for (int step = 0; step < steps; step++) {
		size_t first = below(PAGES - MAX_SPAN), count = 1 + below(MAX_SPAN), roll = below(40);

		if (roll < 18 && model->count < MAX_PINS) {
			pin(model, first, count);
		} else if (roll < 28 && model->count) {
			release(model, below(model->count));
		} else if (roll < 39 || depth == 2) {
			remap(model, first, count, below(4));
		} else if (fork()) {
			int status;

			must(wait(&status) > 0 && !status);
		} else {
			/* A child inherits no pin, and exits with its own still held. */
			model->count = 0;
			walk(model, CHILD_STEPS, depth + 1);
			_exit(0);
		}
		compare(model, step);
	}
}

TEST(ledger_agrees_with_the_model)
{
	REQUIRE_OWNER(any_owner());
	REQUIRE_ROOT();
	static struct model model;

	srandom(strtoul(getenv("VMPIN_SEED") ?: "1", NULL, 10));
	remap(&model, 0, PAGES, true);
	walk(&model, STEPS, 0);
	json_t *answer = vmpin("pins", "--json", text_of("%d", getpid()))->json;

	EXPECT_LT(0, model.count);
	/* It also keeps the device open for what its children have pinned. */
	EXPECT_EQ(model.count, number_at(answer, "totals.0.pins"));
}

TEST_HARNESS_MAIN

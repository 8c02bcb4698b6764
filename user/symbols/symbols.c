// SPDX-License-Identifier: GPL-2.0
/* Questions wait here, so that all of them share the servers and what those have read. */
#include "symbols/symbols.h"

#include "symbols/overrides.h"
#include "symbols/place.h"
#include "symbols/python/frames.h"
#include "symbols/unwind.h"

/* Exactly one of the answers is set. */
struct question {
	const struct image *image;
	uint64_t start, end;
	struct site *site;
	struct frame *frame;
	struct variables *variables;
	struct overrides *overrides;
};

static ARRAY(struct question) questions;

void symbols_unwind(struct site *site)
{
	if (site && !site->stack.count)
		array_add(&questions)->site = site;
}

void symbols_describe(const struct image *image, struct frame *frame)
{
	*array_add(&questions) = (struct question){ .image = image, .frame = frame };
}

void symbols_list_variables(const struct image *image, uint64_t start, uint64_t end,
			    struct variables *variables)
{
	*array_add(&questions) = (struct question){
		.image = image, .start = start, .end = end, .variables = variables,
	};
}

void symbols_list_overrides(const struct image *image, struct overrides *overrides)
{
	*array_add(&questions) = (struct question){ .image = image, .overrides = overrides };
}

/* As addr2line does, this names the innermost of the functions that are inlined there. */
static void describe(const struct image *image, struct frame *frame)
{
	struct place place = place_find(image, frame->address);
	struct stack frames = { 0 };

	place_add_frames(&place, frame->address, frame->address, true, &frames);
	*frame = frames.items[0];
}

static void unwind(struct site *site)
{
	unwind_site(site);
	python_add_frames(site);
}

static void answer(const struct question *question)
{
	if (question->site && !question->site->stack.count)
		unwind(question->site);
	else if (question->frame)
		describe(question->image, question->frame);
	else if (question->variables && !question->variables->count)
		place_list_variables(question->image, question->start, question->end,
				     question->variables);
	else if (question->overrides && !question->overrides->count)
		overrides_list(question->image, question->overrides);
}

void symbols_resolve(void)
{
	array_for_each(question, &questions)
		answer(question);
	questions.count = 0;
	objects_forget();
}

// SPDX-License-Identifier: GPL-2.0
#include "output/peaks.h"

#include <stdlib.h>
#include <string.h>

#include "model/words.h"

#define SITES_SHOWN 10

struct peak {
	const char *site;
	uint64_t most, made;
};

static int compare_peaks(const void *left, const void *right)
{
	const struct peak *a = left, *b = right;

	return compare64(b->most, a->most) ?: strcmp(a->site, b->site);
}

void peaks_print(const struct terminal *term, const json_t *history)
{
	ARRAY(struct peak) peaks = {};
	const json_t *entry;
	size_t i;

	json_array_foreach(history, i, entry) {
		const char *site = json_get_text(entry, "site") ?: "an unknown site";
		struct peak *peak = NULL;

		array_for_each(known, &peaks)
			if (!strcmp(known->site, site))
				peak = known;
		peak = peak ?: array_add(&peaks);
		*peak = (struct peak){
			site, max64(peak->most, json_get_number(entry, "peak")),
			peak->made + json_get_number(entry, "made")
		};
	}
	array_sort(peaks.items, peaks.count, sizeof(*peaks.items), compare_peaks);
	if (peaks.count)
		fputs("\npeak of pinned memory in one process, by site:\n", term->to);
	for (i = 0; i < min64(peaks.count, SITES_SHOWN); i++)
		term_paragraph(term, scratch("  %10s  ", words_size(peaks.items[i].most)), NULL,
			       scratch("%s; %s in all", peaks.items[i].site,
				       words_count(peaks.items[i].made, "pin")));
	free(peaks.items);
}

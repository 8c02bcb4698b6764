// SPDX-License-Identifier: GPL-2.0
#include "source/saved/convert.h"

#include <string.h>

/* Times are compared as text, so each must have vmpin's own spelling. */
static void convert_entry(json_t *entry, const char *host)
{
	const json_t *job = json_object_get(entry, "job");

	if (json_get_time(entry, "time"))
		json_put(entry, "time", json_time(json_get_time(entry, "time")));
	if (json_is_integer(job))
		json_put(entry, "job", json_sprintf("%lld", json_integer_value(job)));
	if (host && !json_get_text(entry, "node") && !json_object_get(entry, "nodes"))
		json_put(entry, "node", json_text(host));
}

/* Release 0.1 counted the end of a process once for each of its threads. */
static void count_processes(json_t *finding)
{
	json_t *fingerprint;
	size_t i;

	if (!matches_any(json_get_text(finding, "cause"),
			 NAMES("job.*", "hang.*", "fork.inherited-lock", "fork.lost-threads")))
		return;
	json_put(finding, "count", json_count(1));
	json_array_foreach(json_object_get(finding, "fingerprints"), i, fingerprint) {
		const char *text = json_string_value(fingerprint), *count = text ? strrchr(text, ' ') : NULL;

		if (count)
			json_string_set_nocheck(fingerprint, scratch("%.*s 1", (int)(count - text), text));
	}
}

void saved_convert(json_t *answer, const char *host)
{
	json_t *entry;
	size_t i;

	if (!json_object_get(answer, "findings") && json_object_get(answer, "cause"))
		json_put(answer, "findings", json_pack("[o]", json_copy(answer)));
	json_array_foreach(json_object_get(answer, "findings"), i, entry) {
		convert_entry(entry, host);
		count_processes(entry);
	}
	json_array_foreach(json_object_get(answer, "history"), i, entry)
		convert_entry(entry, host);
	/* Release 0.1 had only one degree of standing still. */
	json_array_foreach(json_object_get(answer, "stacks"), i, entry)
		if (json_get_flag(entry, "still") && !json_object_get(entry, "progress"))
			json_put(entry, "progress", json_string("still"));
}

// SPDX-License-Identifier: GPL-2.0
#include "lib/pins.h"

#include <stdlib.h>
#include <string.h>

#include "lib/answer.h"
#include "lib/file.h"
#include "lib/must.h"
#include "lib/process.h"

struct command *own_pins(void)
{
	return vmpin("pins", "--json", text_of("%d", getpid()));
}

size_t count_pins(const struct command *answer)
{
	must(json_is_array(json_at(answer->json, "pins")));
	return json_array_size(json_at(answer->json, "pins"));
}

json_t *pin_row(const struct command *answer, const void *start, size_t length)
{
	json_t *pin;
	size_t i;

	json_array_foreach(json_at(answer->json, "pins"), i, pin)
		if (number_at(pin, "start") == (unsigned long)start &&
		    number_at(pin, "length") == length)
			return pin;
	fail("no pin of %zu bytes at %p", length, start);
}

const char *pin_summary(const struct command *answer, const void *start, size_t length)
{
	const json_t *pin = pin_row(answer, start, length);

	return text_of("%s %s %s", text_at(pin, "owner"), text_at(pin, "kind"),
		       text_at(pin, "state"));
}

bool admits_unexplained(const struct command *answer)
{
	return json_is_false(json_at(answer->json, "coverage.complete")) &&
	       mentions(json_at(answer->json, "coverage.gaps"), "unexplained");
}

static long counter(const char *counters, const char *name)
{
	const char *line = strstr(counters, name);

	must(line);
	return strtol(line + strlen(name), NULL, 10);
}

long node_pinned_bytes(void)
{
	const char *counters;

	/* Folds in what each CPU has counted. */
	file_write("/proc/sys/vm/stat_refresh", "1");
	counters = file_read("/proc/vmstat");
	return (counter(counters, "nr_foll_pin_acquired") -
		counter(counters, "nr_foll_pin_released")) * (long)PAGE_BYTES;
}

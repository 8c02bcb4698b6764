// SPDX-License-Identifier: GPL-2.0
#include "output/remarks.h"

#include <ctype.h>
#include <stdlib.h>

#include "lib/escape.h"
#include "lib/util.h"
#include "model/hosts.h"

void remarks_add(json_t *remarks, const char *text, const char *host)
{
	text = escape(text);
	if (!json_object_get(remarks, text))
		json_put(remarks, text, json_object());
	if (host)
		json_put(json_object_get(remarks, text), host, json_true());
}

void remarks_add_saved(json_t *remarks, const json_t *by_host)
{
	const json_t *entry, *host;
	size_t i, j;

	json_array_foreach(by_host, i, entry) {
		const char *text = json_get_text(entry, "text") ?: "";

		remarks_add(remarks, text, NULL);
		json_array_foreach(json_object_get(entry, "hosts"), j, host)
			remarks_add(remarks, text, json_string_value(host));
	}
}

json_t *remarks_by_host(const json_t *remarks)
{
	json_t *texts = json_sorted_keys(remarks), *list = json_array(), *text;
	size_t i;

	json_array_foreach(texts, i, text) {
		const json_t *hosts = json_object_get(remarks, json_string_value(text));

		json_array_append_new(list, json_pack("{sO,so}",
						      "text", text,
						      "hosts", json_sorted_keys(hosts)));
	}
	json_decref(texts);
	return list;
}

static json_t *group_of(json_t *groups, const char *text, bool briefly)
{
	char *key = xstrdup(text), *end = key;
	json_t *group;

	for (const char *at = text; *at; at++)
		if (!briefly || !isdigit((unsigned char)*at))
			*end++ = *at;
	*end = '\0';
	group = json_object_get(groups, key);
	if (group) {
		json_put(group, "varies", json_true());
	} else {
		group = json_pack("{ss,s{}}", "text", text, "hosts");
		json_put(groups, key, group);
	}
	free(key);
	return group;
}

json_t *remarks_sentences(const json_t *remarks, bool briefly, size_t host_count)
{
	json_t *texts = json_sorted_keys(remarks), *groups = json_object();
	json_t *sentences = json_array(), *text, *group;
	const char *key;
	size_t i;

	json_array_foreach(texts, i, text) {
		group = group_of(groups, json_string_value(text), briefly);
		json_object_update(json_object_get(group, "hosts"),
				   json_object_get(remarks, json_string_value(text)));
	}
	json_object_foreach(groups, key, group) {
		json_t *names = json_sorted_keys(json_object_get(group, "hosts"));
		struct hosts hosts = hosts_of_json(names);
		bool named = hosts.count && !(briefly && hosts.count == host_count);
		const char *where = named ? scratch("%s: ", hosts_list(&hosts)) : "";
		const char *varies = json_object_get(group, "varies") ?
			" (one of several values; --json has them all)" : "";

		json_array_append_new(sentences,
				      json_sprintf("%s%s%s", where, json_get_text(group, "text"),
						   varies));
		json_decref(names);
	}
	json_decref(groups);
	json_decref(texts);
	return sentences;
}

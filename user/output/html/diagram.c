// SPDX-License-Identifier: GPL-2.0
#include "output/html/diagram.h"

json_t *diagram_new(void)
{
	return json_pack("{s[],s[]}", "boxes", "arrows");
}

size_t diagram_add_box(json_t *diagram, const struct box *box)
{
	json_t *boxes = json_object_get(diagram, "boxes");

	json_array_append_new(boxes, json_pack("{so,so,so,so,so}", "name", json_text(box->name),
					       "where", json_text(box->where), "blame", json_text(box->blame),
					       "ranks", json_count(box->ranks), "rank", json_maybe(box->rank)));
	return json_array_size(boxes) - 1;
}

void diagram_add_arrow(json_t *diagram, const struct arrow *arrow)
{
	json_array_append_new(json_object_get(diagram, "arrows"),
			      json_pack("{so,so,so,so,sb}", "from", json_count(arrow->from),
					"to", json_maybe(arrow->to), "call", json_text(arrow->call),
					"detail", json_text(arrow->detail), "inferred", arrow->inferred));
}

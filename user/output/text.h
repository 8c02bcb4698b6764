/* SPDX-License-Identifier: GPL-2.0 */
/* An answer, for people. It is rendered from the JSON, which may come from anybody's file. */
#ifndef VMPIN_OUTPUT_TEXT_H
#define VMPIN_OUTPUT_TEXT_H

#include "lib/json.h"
#include "output/page.h"

/* A member for a finding that the reader has been given already. It gets a short reminder. */
#define TEXT_TOLD "\1told"

/* One finding, folded or not. @verbose adds every stack. */
void text_print_finding(const struct page *page, const json_t *finding, bool verbose);
/* Findings from fold_findings(), then the endings, the other ranks, and the coverage. */
void text_print_answer(const struct page *page, const json_t *answer, const json_t *folded,
		       bool verbose);
/* Whom a report has heard from. */
void text_print_hosts(const struct page *page, const json_t *hosts);
void text_print_coverage(const struct page *page, const json_t *coverage);

/* The words of the text, for the page. Constant or scratch strings. */
const char *text_describe_frame(const json_t *frame);
const char *text_describe_place(const json_t *finding);
const char *text_describe_who(const json_t *finding);
const char *text_describe_silence(const json_t *coverage);
/* Whether a finding is shown without -v. The second takes what the first returns. */
json_t *text_explained_ranks(const json_t *folded);
bool text_is_told(const json_t *finding, const json_t *explained);

#endif

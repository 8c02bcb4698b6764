/* SPDX-License-Identifier: GPL-2.0 */
/* Prints an answer for people. The findings are JSON, which may come from an untrusted file. */
#ifndef VMPIN_OUTPUT_TEXT_H
#define VMPIN_OUTPUT_TEXT_H

#include "diagnose/verdict.h"
#include "output/terminal.h"

/* A finding with this member has been printed already, and gets only a short reminder. */
#define TEXT_TOLD "\1told"
#define TEXT_UNEXPLAINED \
	"vmpin saw no crash, OOM kill or refused call there that explains it. It does not see a " \
	"program's own errors, or what happened on another node: read the job's output."

/* Prints one finding, folded or not. @verbose adds every stack. */
void text_print_finding(const struct terminal *term, const json_t *finding, bool verbose);
/* Prints the findings, then the other ranks, and then what @answer could not see. */
void text_print_answer(const struct terminal *term, const json_t *answer, const struct verdict *verdict,
		       bool verbose);
void text_print_coverage(const struct terminal *term, const json_t *coverage);

/* These give the HTML page the words of the text. The results are constant or scratch strings. */
const char *text_describe_frame(const json_t *frame);
const char *text_describe_who(const json_t *finding);
const char *text_describe_ended(const struct ending *ending);
const char *text_describe_ending(const struct ending *ending);
const char *text_describe_silence(const json_t *coverage);

#endif

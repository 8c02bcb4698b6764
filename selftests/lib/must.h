/* SPDX-License-Identifier: GPL-2.0 */
/* Checks that work anywhere: in a case, a helper, a scenario or a child. */
#ifndef SELFTESTS_MUST_H
#define SELFTESTS_MUST_H

/* Starts the message of a failed check, so that a test notices one in a process that it ran. */
#define BROKEN_MARK "test broken at "

void fail_at(const char *file, int line, const char *pattern, ...)
	__attribute__((noreturn, format(printf, 3, 4)));

/* Ends the process without a signal, which vmpin would report as a crash. */
#define fail(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define must(condition) ((condition) ? (void)0 : fail("%s (errno: %m)", #condition))

#endif

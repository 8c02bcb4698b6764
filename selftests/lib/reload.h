/* SPDX-License-Identifier: GPL-2.0 */
/* Unloading vmpin.ko and loading it again. Needs REQUIRE_RELOAD(). */
#ifndef SELFTESTS_RELOAD_H
#define SELFTESTS_RELOAD_H

#include <stdbool.h>

#define REQUIRE_RELOAD_EVEN_IF_BRIEF() do {					\
	REQUIRE_MODULE();							\
	REQUIRE_DISPOSABLE();							\
	REQUIRE(!access(selftests_path("vmpin.ko"), R_OK), "needs vmpin.ko beside the tests"); \
} while (0)

/* Under emulation each load takes seconds, which "make test" spends on a few cases only. */
#define REQUIRE_RELOAD() do {							\
	REQUIRE_RELOAD_EVEN_IF_BRIEF();						\
	REQUIRE(!getenv("VMPIN_BRIEF"), "reloads the module: not in a brief run");	\
} while (0)

/*
 * Runs body in a process group of its own, and then unloads the module, which warns if it has
 * leaked. However body ends, the module is left loaded with the parameters that it had.
 * True if body succeeded and the kernel has not warned since boot.
 */
bool run_and_reload(void (*body)(void));

/* For such a body. Both return 0 or an errno. */
int module_try_load(void);
int module_try_unload(void);

/* Waits for the dumps and open files that hold it. */
void module_unload(void);
void module_reload_with(const char *parameter);
/* With one probe's symbol misspelt, as if the kernel or its driver lacked that function. */
void module_reload_without(const char *symbol);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The fixture module, for states that user space cannot make. Needs REQUIRE_FIXTURE(). */
#ifndef SELFTESTS_FIXTURE_H
#define SELFTESTS_FIXTURE_H

#include <stdbool.h>
#include <stddef.h>

#include "fixture/vmpin_fixture.h"

/* False if it was not built for this node. */
bool fixture_load(void);

/* A shared mapping of at most VMPIN_FIXTURE_PAGES. */
char *fixture_map(enum vmpin_fixture_mapping kind, size_t pages);
/* A page of raw frames, through a device file of that name, which is made and stays. */
char *fixture_map_as(const char *path);

/* 0 or an errno. The range is whole pages. Pins that remain are dropped at exit. */
int fixture_pin(const void *address, size_t length, bool writable);
int fixture_pin_as(const struct vmpin_fixture_style *style, const void *address, size_t length);
int fixture_unpin(const void *address);
/* Gives back the first or the last pages of a pin. */
int fixture_trim(const void *address, size_t length);

/* The style of a driver that no probe sees. */
extern const struct vmpin_fixture_style unseen_style;

/* Holds this process's mmap lock for writing, until the time is up or a fatal signal comes. */
void fixture_hold_mmap_lock(unsigned int milliseconds);
/* Holds the lock on a file's mappings, until a fatal signal comes. */
void fixture_hold_mappings_of(int fd);
/* Makes this process real-time, and leaves its mmap lock free, with a writer in line that cannot run. */
void fixture_queue_writer(void);

#endif

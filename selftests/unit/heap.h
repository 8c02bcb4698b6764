/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_UNIT_HEAP_H
#define SELFTESTS_UNIT_HEAP_H

#include <stddef.h>

/* What is allocated now. gcc does not install AddressSanitizer's header for this. */
size_t heap_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes");

#endif

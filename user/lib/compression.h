/* SPDX-License-Identifier: GPL-2.0 */
/* Recognizes the files that vmpin does not unpack itself. */
#ifndef VMPIN_LIB_COMPRESSION_H
#define VMPIN_LIB_COMPRESSION_H

struct compression {
	const char *magic, *name, *unpacker;
};

/* @start has a file's first bytes, and ends with a NUL. Returns NULL for a file that is not compressed. */
const struct compression *compression_of(const char *start);

#endif

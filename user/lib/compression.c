// SPDX-License-Identifier: GPL-2.0
#include "lib/compression.h"

#include "lib/util.h"

const struct compression *compression_of(const char *start)
{
	static const struct compression formats[] = {
		{ "\x1f\x8b", "gzip", "zcat" },
		{ "\x28\xb5\x2f\xfd", "zstd", "zstdcat" },
		{ "P*M\x18", "pzstd", "zstdcat" },
		{ "\3757zXZ", "xz", "xzcat" },
		{ "BZh", "bzip2", "bzcat" },
		{ "\x04\x22\x4d\x18", "lz4", "lz4cat" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (starts_with(start, formats[i].magic))
			return &formats[i];
	return NULL;
}

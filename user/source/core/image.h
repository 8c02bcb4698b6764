/* SPDX-License-Identifier: GPL-2.0 */
/* What a core file tells of its process's code, arguments and environment. */
#ifndef VMPIN_SOURCE_CORE_IMAGE_H
#define VMPIN_SOURCE_CORE_IMAGE_H

#include "model/process.h"
#include "source/core/file.h"

/* Also sets the actor's environment, and the start of the main stack. */
const struct image *core_read_image(const struct core *core, struct actor *actor, struct usage *usage);
/* The mapping has no name unless it is of a file. */
struct mapping core_mapping(const struct core *core, const GElf_Phdr *segment);

#endif

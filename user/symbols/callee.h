/* SPDX-License-Identifier: GPL-2.0 */
/* Names the library function that a call instruction calls. That function may have left no frame. */
#ifndef VMPIN_SYMBOLS_CALLEE_H
#define VMPIN_SYMBOLS_CALLEE_H

#include "symbols/elf_file.h"
#include "symbols/wire.h"

/* Returns the imported function that is called just before @return_address, or NULL. x86-64 only. */
const char *callee_before(struct elf_file *file, uint64_t return_address);
/* Writes (name, return address) for each call of MPI in the function that has @address. */
void callee_put_mpi_calls(struct elf_file *file, uint64_t address, struct message *reply);

#endif

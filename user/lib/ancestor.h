/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where Yama's scope is 1, only an ancestor of a process may read its memory or trace it. "run" is its
 * job's ancestor, but leaves its work to a child. So that child has "run" do those reads, in a thread.
 */
#ifndef VMPIN_LIB_ANCESTOR_H
#define VMPIN_LIB_ANCESTOR_H

#include "lib/child.h"

/* Call in the ancestor, before it forks its helper. Requests then raise SIGIO. */
void ancestor_listen(void);
/* Carries out the requests that wait. One that blocks is left behind, and ends the service. */
void ancestor_serve(void);

/* Returns the socket that leads to the ancestor, or -1. A child that needs it must keep it. */
int ancestor_socket(void);
void ancestor_set_socket(int socket);
/* Returns the ancestor's pid, or 0 if there is no service. */
pid_t ancestor_pid(void);

/* Has the ancestor call @run with a copy of @context. Returns the other end of its socket, or -1. */
int ancestor_start(void (*run)(int socket, const void *context), const void *context, size_t size);
/* Has the ancestor open a file for reading. Returns the descriptor, or -1. */
int ancestor_open(const char *path);

#endif

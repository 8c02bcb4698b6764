/* SPDX-License-Identifier: GPL-2.0 */
/* The symbol server is a child process. Only code that it runs opens the files of a process. */
#ifndef VMPIN_SYMBOLS_SERVER_H
#define VMPIN_SYMBOLS_SERVER_H

/* Sends an empty message to show that it has started, then answers until the socket closes. */
void server_run(void);

#endif

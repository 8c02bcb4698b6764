/* SPDX-License-Identifier: GPL-2.0 */
/* The server's side of the wire. Only code that is reached from here touches a file. */
#ifndef VMPIN_SYMBOLS_SERVER_H
#define VMPIN_SYMBOLS_SERVER_H

/* Greets, then answers requests until the socket closes. */
void server_run(void);

#endif

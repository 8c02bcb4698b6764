/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * A recipe tells how to copy a linked list that a thread keeps, such as an interpreter's frames.
 * The copy is a chain, with a link for each node. Words have 64 bits.
 *
 * The thread's anchor is the head of its robust futex list, which lies in its thread control
 * block. The root is the first object that a word of the window points to, and that points back.
 */
#ifndef _UAPI_VMPIN_CHAIN_H
#define _UAPI_VMPIN_CHAIN_H

#include <linux/types.h>

#define VMPIN_MAX_RECIPES	12
#define VMPIN_MAX_WINDOW	8192
#define VMPIN_MAX_STEPS		3
#define VMPIN_MAX_FIELDS	8
#define VMPIN_MAX_FORMS		4
#define VMPIN_MAX_LINKS		128
#define VMPIN_MAX_LINK_BYTES	(24 * 1024)
/* No link is begun after so many bytes. */
#define VMPIN_MAX_CHAIN_BYTES	(128 * 1024)
/* A word points back if it points at most this far below the anchor. */
#define VMPIN_OWNER_REACH	2048

/* A pointer's lowest bits are ignored. */
#define VMPIN_UNTAGGED(word)	((word) & ~7ULL)

/* Each step goes on to the word at that offset from the last. */
struct vmpin_path {
	__u16 steps;
	__u16 offsets[VMPIN_MAX_STEPS];
};

struct vmpin_form {
	__u16 start;			/* the offset of the first item */
	__u8 width;			/* of an item; 0 for a form that is not used */
	__u8 tag;
};

/* An array in the object that @path leads to from a node. The first form with its tag applies. */
struct vmpin_field {
	struct vmpin_path path;
	__u16 count_at;			/* of the word that counts its items; 0 if there is one item */
	__u16 most;			/* bytes to copy */
	__u16 tag_at;			/* of a byte */
	__u16 tag_mask;
	struct vmpin_form forms[VMPIN_MAX_FORMS];
};

struct vmpin_recipe {
	__u32 name;			/* the sender's own, but not 0 */
	__s16 window_start;		/* from the anchor */
	__u16 window_size;		/* a multiple of 128 */
	__u16 owner_at;			/* in the root: the word that points back */
	__u16 next_at;			/* in a node */
	__u32 nr_fields;
	struct vmpin_path head;		/* from the root to the first node */
	struct vmpin_path check;	/* from that; if it has steps, it must lead to @check_value */
	struct vmpin_path mark;		/* from the root */
	__u64 check_value;
	__u64 mark_mask;
	struct vmpin_field fields[VMPIN_MAX_FIELDS];
};

/* A link has one for each field, each followed by its bytes, without padding. */
struct vmpin_piece {
	__u16 size;
	__u8 width;			/* 0 if it could not be read */
	__u8 cut;
};

enum vmpin_chain_flags {
	VMPIN_CHAIN_CUT		= 1 << 0,
	/* The mark has a bit of its mask set or, without a mask, points to the root. */
	VMPIN_CHAIN_MARKED	= 1 << 1,
	VMPIN_CHAIN_WITHHELD	= 1 << 2,	/* the reader could not attach, and gets no more */
};

#endif

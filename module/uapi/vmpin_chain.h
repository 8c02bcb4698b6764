/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * A recipe tells how to copy a linked list that a thread keeps, such as an interpreter's frames.
 * The copy is a chain, with a link for each node. Words have 64 bits.
 *
 * The thread's anchor is the head of its robust futex list, which lies in its thread control block.
 * The window is a range of words near the anchor. The root is the first object that a word of the
 * window points to, and that points back to the thread control block.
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
/* No further link is copied once a chain has this many bytes. */
#define VMPIN_MAX_CHAIN_BYTES	(128 * 1024)
/* A word points back if it points at most this far below the anchor. */
#define VMPIN_OWNER_REACH	2048

/* A pointer's lowest bits are ignored. */
#define VMPIN_UNTAGGED(word)	((word) & ~7ULL)

/* Each step loads the word at its offset from the address that the previous step gave. */
struct vmpin_path {
	__u16 steps;
	__u16 offsets[VMPIN_MAX_STEPS];
};

struct vmpin_form {
	__u16 start;			/* the offset of the first item */
	__u8 width;			/* of an item; 0 for a form that is not used */
	__u8 tag;
};

/* An array in the object that @path reaches from a node. The object's tag selects the form. */
struct vmpin_field {
	struct vmpin_path path;
	__u16 count_at;			/* offset of the item count; 0 if there is one item */
	__u16 most;			/* the most bytes to copy */
	__u16 tag_at;			/* offset of the byte that holds the tag */
	__u16 tag_mask;
	struct vmpin_form forms[VMPIN_MAX_FORMS];
};

struct vmpin_recipe {
	__u32 name;			/* chosen by the sender; not 0 */
	__s16 window_start;		/* from the anchor */
	__u16 window_size;		/* a multiple of 128 */
	__u16 owner_at;			/* offset in the root of the word that points back */
	__u16 next_at;			/* offset in a node of the pointer to the next node */
	__u32 nr_fields;
	struct vmpin_path head;		/* from the root to the first node */
	struct vmpin_path check;	/* from the first node to @check_value, if it has steps */
	struct vmpin_path mark;		/* from the root to the word for VMPIN_CHAIN_MARKED */
	__u64 check_value;
	__u64 mark_mask;
	struct vmpin_field fields[VMPIN_MAX_FIELDS];
};

/* A link has one piece for each field. The field's bytes follow each piece, without padding. */
struct vmpin_piece {
	__u16 size;
	__u8 width;			/* 0 if the field could not be read */
	__u8 cut;
};

enum vmpin_chain_flags {
	VMPIN_CHAIN_CUT		= 1 << 0,
	/* The mark has a bit of mark_mask set or, without a mask, points to the root. */
	VMPIN_CHAIN_MARKED	= 1 << 1,
	VMPIN_CHAIN_WITHHELD	= 1 << 2,	/* the reader could not attach; no links follow */
};

#endif

/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "base/types.h"

/*
 * Generated code has no unwind rules, and at either end of a function its frame is incomplete.
 * What the next instructions do to the stack tells how far it has got.
 */
enum path_end {
	PATH_GOES_ON, /* for as far as it was followed */
	PATH_IS_ERASED, /* for a caller that finds the instructions gone */
	PATH_ARRIVES, /* at the goal */
	PATH_CALLS,
	PATH_LEAVES_BY_BP, /* it loads sp or bp through bp, so it has a frame there */
	/* After these three, the return address is where the path says. */
	PATH_MAKES_FRAME,
	PATH_RETURNS, /* or jumps out of its bounds */
	PATH_JUMPS_ANYWHERE, /* a tail call; or a switch, and then the address is none */
};

/* Where a value is before the first instruction. */
struct origin {
	enum {
		ORIGIN_LOST,
		ORIGIN_REGISTER,
		ORIGIN_STACK
	} kind;
	s32 at; /* a DWARF number, or an offset from sp */
};

struct code_path {
	enum path_end end;
	struct origin return_address;
	struct origin bp; /* of the value that it has at the end */
	/* From the first sp. The first is not known if sp is set in a way that was not followed. */
	s32 sp, highest_sp;
	bool knows_sp;
	bool has_called, saves_bp;
	u32 written; /* a bit for each register that a mov or a lea has set */
	u64 after_leave; /* the next address, if it ends with that instruction; otherwise 0 */
};

#define LONGEST_INSTRUCTION_BYTES 16

struct path_request {
	bool (*read)(void *context, u64 address, u8 bytes[LONGEST_INSTRUCTION_BYTES]);
	/* If set: the path that an earlier request with the same terms has given from there, or NULL. */
	const struct code_path *(*recall)(void *context, u64 address);
	void *context;
	u64 low, high; /* the bounds of the code */
	u64 goal; /* or 0 */
	bool stops_at_calls;
	u32 patience; /* it gives up after so many instructions in a row that leave the stack alone */
};

struct path_reader;

struct path_reader *path_reader_create(void);
void path_reader_destroy(struct path_reader *reader);

struct code_path code_path_follow(struct path_reader *reader, const struct path_request *request,
				  u64 pc);

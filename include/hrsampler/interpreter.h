/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * How the tool describes an interpreter to the module, and what samples then carry. Like unwind
 * tables, all of it may change in any release: a description in another format is refused with
 * EPROTO, and without a description no sample has the section. See docs/interpreters.md.
 */
#ifndef HRSAMPLER_INTERPRETER_H
#define HRSAMPLER_INTERPRETER_H

#include <linux/types.h>

#define HRS_INTERPRETER_FORMAT 4

/* The one list of the languages. Each has a folder in kmod/runtimes/ and in user/runtimes/. */
#define HRS_FOR_EACH_RUNTIME(X) X(python) X(ruby) X(php)
#define HRS_RUNTIME_TITLES(separator) "Python" separator "Ruby" separator "PHP"

#define HRS_RUNTIME_KIND(name) HRS_RUNTIME_##name,
enum hrs_runtime_kind {
	HRS_RUNTIME_NONE,
	HRS_FOR_EACH_RUNTIME(HRS_RUNTIME_KIND)
};

#define HRS_MAX_LAYOUT_BYTES 256

/* It applies to one address space until that ends, and to its forks until they get their own. */
struct hrs_description {
	__u32 size;
	__u32 format;
	__u32 kind;
	__u32 tid;
	/* The target must have a file of this size mapped so, or it has moved on by an exec. */
	__u64 address, offset, file_size;
	__u64 root; /* the address of the interpreter's global state */
	__u64 symbols; /* the address of its table of names, or 0 */
	__u64 cookie[2]; /* comes back in each sample */
	/*
	 * The language's own structure. A field named OBJECT_MEMBER is that member's offset in bytes.
	 * Those that every frame needs are one byte wide, so one range check of an object covers them.
	 */
	__u8 layout[HRS_MAX_LAYOUT_BYTES];
};

enum hrs_interp_outcome {
	HRS_INTERP_WHOLE,
	HRS_INTERP_CUT, /* unreadable, looped, or past a limit: the inner frames are there */
	HRS_INTERP_NO_THREAD, /* the interpreter does not know this thread */
	HRS_INTERP_NOT_RUNNING, /* it is starting or exiting */
};

#define HRS_INTERP_COLLECTING (1U << 0) /* this thread holds the lock during a garbage collection */
#define HRS_INTERP_INHERITED (1U << 1) /* the description was an ancestor's */
#define HRS_INTERP_AWAITS_LOCK \
	(1U << 2) /* the thread waits for the interpreter's lock; not all tell */
#define HRS_INTERP_NAMED (1U << 3) /* struct hrs_bytes with the thread's name follows the frames */
#define HRS_INTERP_DEFINES (1U << 4) /* the rest of the section is a row of struct hrs_code */
#define HRS_INTERP_LOOP_IS_EMPTY (1U << 5) /* the innermost call of the loop has no frame left */
#define HRS_INTERP_HOLDS_LOCK (1U << 6) /* the thread has the interpreter's lock */
/* It has not gone to sleep of its own accord, so a wait inside the interpreter is for the lock. */
#define HRS_INTERP_WANTS_LOCK (1U << 7)

/* The interpreter stack of a sample. It comes right after the user frames, and its own follow, leaf first. */
struct hrs_interp_stack {
	__u32 size, type; /* as in every section of a sample */
	__u64 cookie[2];
	__u16 nr_written;
	__u16 nr_frames; /* fewer, if the frames turned out to form a cycle */
	__u8 outcome;
	__u8 flags;
	__u8 opcode; /* of the leaf's instruction, or 0 */
	__u8 loop_distance; /* words from sp to the state of the leaf's loop, plus 1; or 0. It saturates. */
};

#define HRS_FRAME_ENTRY (1U << 0) /* the outermost of those that one call of the loop runs */

struct hrs_interp_frame {
	__u64 code; /* a keyed hash of what the code says of itself, never its address alone */
	__s32 position; /* in bytes of its instructions; below 0 before the first */
	__u32 flags;
};

/*
 * Each CPU defines a code when it first meets it, and again after at most this span of time, as far
 * as a sample's work allows. So a reader needs no access to the target, and one that is short of
 * memory may forget what was defined two spans ago.
 */
#define HRS_CODE_EPOCH_SHIFT 34

enum hrs_code_part {
	HRS_CODE_NAME,
	HRS_CODE_FILE,
	HRS_CODE_OWNER, /* a method's class */
	HRS_CODE_LINES,
	HRS_CODE_POSITIONS, /* an index into the lines, where the language has one */
	HRS_CODE_PARTS,
};

#define HRS_CODE_SINGLETON (1U << 0) /* a method of the owner itself */
#define HRS_CODE_IN_C (1U << 1)

/* Followed by struct hrs_bytes for each part. */
struct hrs_code {
	__u64 key; /* as frames have it */
	__s32 first_line;
	__u32 flags;
};

struct hrs_bytes {
	__u32 size; /* without the zeroes that fill it up to a multiple of 8 */
	__u32 width; /* of a character: 1, 2 or 4 for code points, and 0 for plain bytes */
	__u8 bytes[];
};

/* Longer ones are cut. */
#define HRS_MAX_TEXT_BYTES 512
#define HRS_MAX_LINE_BYTES (24U << 10)
#define HRS_MAX_INTERP_BYTES (184U << 10)

#endif

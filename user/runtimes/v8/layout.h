/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "runtimes/vm/vm.h"

/* The constants that V8 exports for debuggers, by how their names begin after "v8dbg_". */
#define V8_CONSTANTS(X)                                                  \
	X(tagged_shift, "TaggedSizeLog2")                                \
	X(first_non_string, "FirstNonstringType")                        \
	X(baseline_kind, "CodeKindBaseline")                             \
	X(builtin_exit, "frametype_BuiltinExitFrame")                    \
	X(map_type, "type_Map__")                                        \
	X(bytes_type, "type_ByteArray__")                                \
	X(code_type, "type_Code__")                                      \
	X(bytecode_type, "type_BytecodeArray__")                         \
	X(shared_type, "type_SharedFunctionInfo__")                      \
	X(scope_type, "type_ScopeInfo__")                                \
	X(script_type, "type_Script__")                                  \
	X(debug_info_type, "type_DebugInfo__")                           \
	X(interpreter_data_type, "type_InterpreterData__")               \
	X(function_shared, "class_JSFunction__shared__")                 \
	X(shared_name, "class_SharedFunctionInfo__name_or_scope_info__") \
	X(shared_script, "class_SharedFunctionInfo__script")             \
	X(bytecode_header, "class_BytecodeArray__data__")                \
	X(scope_variables, "scopeinfo_idx_first_vars")

#define V8_MEMBER(name, symbol) u32 name;
struct v8_constants {
	V8_CONSTANTS(V8_MEMBER)
};

/* What those leave out. A member named OBJECT_FIELD is an offset in bytes. */
struct v8_release {
	u8 major, minor;
	u8 code_header; /* the bytes of the object that come before the instructions */
	u8 code_start; /* 0 where the instructions are part of the Code object itself */
	u8 code_data, code_positions, code_flags, code_size;
	u8 bytecode_positions;
	/* Indices in optimised code's data. The function and the inlined calls follow the id. */
	u8 literals_index, id_index;
	u8 regexp_kind;
	bool wraps_shared; /* optimised code refers to its function through a wrapper */
	u8 position_flags; /* how many bits they take */
	u8 safepoints_count;
};

#define OPERAND_SCALES 3
#define MAX_BYTECODES 256

struct v8_layout {
	struct v8_constants constants;
	u32 trusted_bytes_type; /* from V8 12 on */
	const struct v8_release *release; /* NULL if the build has a problem */
	struct extent builtins; /* as offsets in the file */
	u32 full_pauses; /* in an isolate: the time that its full collections have taken */
	u32 nr_bytecodes; /* 0 if their sizes are not known */
	u8 bytecode_sizes[OPERAND_SCALES * MAX_BYTECODES];
	struct map builtin_sites; /* for the unwinder, by offset; they are from malloc() */
};

bool v8_recognise(const struct image *image, struct binary *binary, struct vm_build *build);

// SPDX-License-Identifier: GPL-2.0-or-later
#include <criterion/criterion.h>
#include <stdio.h>

#include "symbols/demangle.h"
#include "symbols/jit_formats.h"
#include "symbols/kernel_code.h"
#include "symbols/symbol_table.h"

Test(symbols, demangling)
{
	static const char *const cases[][3] = {
		{ "foo.part.0.cold", "foo" },
		{ "foo.isra.0.constprop.12", "foo" },
		{ "helper.0", "helper.0" },
		{ "memcpy@@GLIBC_2.14", "memcpy" },
		{ "_Z3fooi.cold", "foo", "foo(int)" },
		{ "_Z4nameB5cxx11v", "name", "name[abi:cxx11]()" },
		{ "_Z3maxIiET_S0_S0_", "max<int>", "int max<int>(int, int)" },
		{ "_ZlsRSoRK5Point", "operator<<", "operator<<(std::ostream&, Point const&)" },
		{ "_ZZ4mainENKUliE0_clEi", "main::{lambda(int)#2}::operator()",
		  "main::{lambda(int)#2}::operator()(int) const" },
		{ "_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write",
		  "core::fmt::write::h0123456789abcdef" },
		{ "_RNvCs1234_7mycrate3foo", "mycrate::foo", "mycrate[3c1c0]::foo" },
		{ "_D3app__T3BoxTiZQh4fillMxFaZv", "app.Box!(int).Box.fill",
		  "app.Box!(int).Box.fill(char) const" },
		{ "_D3app5outerFiZ5innerMFZv", "app.outer.inner", "app.outer(int).inner()" },
		{ "_D3app__T2opVAyaa1_28ZQnFZv", "app.op!(\"(\").op", "app.op!(\"(\").op()" },
		{ "_D3app4moveFNkMPiZv", "app.move", "app.move(scope return int*)" },
		{ "_DThn16_3app3Pen4drawMFZv", "app.Pen.draw", "app.Pen.draw()" },
		{ "_DYNAMIC", "_DYNAMIC" },
		{ "_Znot_mangled", "_Znot_mangled" },
	};
	struct demangler demangler = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct function_name name = demangle(&demangler, cases[i][0]);

		cr_expect_str_eq(name.name, cases[i][1]);
		cr_expect_str_eq(name.full_name ? name.full_name : "",
				 cases[i][2] ? cases[i][2] : "");
	}
	demangler_free(&demangler);
}

/* Each argument is a pair of the one before it: written out, the name would take terabytes. */
Test(symbols, name_that_explodes, .timeout = 30)
{
	struct demangler demangler = { 0 };
	char symbol[1024] = "_Z1fI1pIiiE", *at = symbol + strlen(symbol);

	for (int i = 1; i < 36; i++) {
		char earlier = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];

		at += sprintf(at, "S0_IS%c_S%c_E", earlier, earlier);
	}
	sprintf(at, "Evv");
	cr_assert_str_eq(demangle(&demangler, symbol).name, symbol);
	demangler_free(&demangler);
}

/* Each parameter is a map from the one before it to the same. */
Test(symbols, d_name_that_explodes, .timeout = 30)
{
	struct demangler demangler = { 0 };
	char symbol[1024] = "_D1fFHPiPi", *at = symbol + strlen(symbol);

	for (int i = 0; i < 60; i++) {
		at = stpcpy(at, "HQgQi");
		if (i == 0) {
			sprintf(at, "Zv");
			cr_assert_str_eq(demangle(&demangler, symbol).name, "f");
			demangler_free(&demangler);
		}
	}
	sprintf(at, "Zv");
	cr_assert_str_eq(demangle(&demangler, symbol).name, symbol);
	demangler_free(&demangler);
}

Test(symbols, aliases_and_gaps)
{
	static const struct symbol symbols[] = {
		{ 0x100, "__GI___libc_read", 0x20, 0, STB_LOCAL, false, false, false, 0 },
		{ 0x100, "__read", 0x20, 0, STB_GLOBAL, false, true, false, 0 },
		{ 0x100, "read", 0x20, 0, STB_WEAK, false, true, false, 0 },
		{ 0x110, "inner_label", 0x1000, 0, STB_LOCAL, true, false, false, 0 },
		{ 0x200, "cfree", 0x10, 0, STB_GLOBAL, false, true, true, 0 },
		{ 0x200, "release", 0x10, 0, STB_GLOBAL, false, true, false, 0 },
	};
	struct symbol_table table = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++)
		symbol_table_add(&table, symbols[i]);
	cr_assert_null(symbol_table_find(&table, 0xff));
	cr_assert_str_eq(symbol_table_find(&table, 0x11f)->name, "read");
	cr_assert_str_eq(symbol_table_find(&table, 0x200)->name, "release");
	cr_assert_null(symbol_table_find(&table, 0x210));
	symbol_table_free(&table);
}

static const char *jit_name(const struct jit_table *table, u64 address, u64 time_ns)
{
	const struct jit_code *code = jit_table_find(table, address, time_ns).code;

	return code ? code->name : "";
}

Test(symbols, slide_from_a_function_in_parts)
{
	static const struct symbol parts[] = {
		{ .address = 0x3a0, .name = "submit", .size = 0x700 },
		{ .address = 0xc30, .name = "submit.cold", .size = 0x30 },
		{ .address = 0x1400, .name = "submit.part.0", .size = 0x40 },
	};
	struct symbol_table table = { 0 };
	u64 slide;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		symbol_table_add(&table, parts[i]);
	cr_assert(symbol_table_find_slide(&table, 0x7500, "submit", 0x1000, &slide));
	cr_assert_eq(slide, 0x7000);
	cr_assert(symbol_table_find_slide(&table, 0x9c40, "submit", 0x1000, &slide));
	cr_assert_eq(slide, 0x9000);
	cr_assert_not(symbol_table_find_slide(&table, 0x7410, "submit", 0x1000, &slide), "two fit");
	cr_assert_not(symbol_table_find_slide(&table, 0x7100, "submit", 0x1000, &slide), "none");
	symbol_table_free(&table);
}

Test(symbols, untidy_perf_map)
{
	static const char text[] =
		"\xef\xbb\xbf"
		"1000 10 plain\n\n0x2000 0X1F two  words \r\n\t3000\t10\ttabs\n"
		"junk\n4000 10\n11111111111111111 10 huge\n1008 4 newer\n5000 10 hal";
	struct jit_table table = { 0 };

	cr_assert_eq(perf_map_parse(&table, (const u8 *)text, strlen(text), 0),
		     strlen(text) - strlen("5000 10 hal"));
	cr_assert_eq(table.count, 4);
	cr_assert_str_eq(jit_name(&table, 0x1007, 1), "plain");
	cr_assert_str_eq(jit_name(&table, 0x1008, 1), "newer");
	cr_assert_str_eq(jit_name(&table, 0x201e, 1), "two  words");
	cr_assert_str_eq(jit_name(&table, 0x201f, 1), "");
	cr_assert_str_eq(jit_name(&table, 0x3000, 1), "tabs");
	jit_table_free(&table);
}

Test(symbols, jitdump_in_pieces_with_a_move)
{
	/* The header; "old" at 100 ns; its move at 200; "new" in its place at 300. */
	static const u64 words[] = {
		0x14a695444, 40,     0,	     0,	 0,	   64ULL << 32,	    100, 0,
		0x1000,	     0x1000, 16,     1,	 0x646c6f, 64ULL << 32 | 1, 200, 0,
		0x2000,	     0x1000, 0x2000, 16, 1,	   64ULL << 32,	    300, 0,
		0x1000,	     0x1000, 16,     2,	 0x77656e,
	};
	struct jitdump_state state = { 0 };
	struct jit_table table = { 0 };

	for (size_t size = 0, done = 0; size <= sizeof(words); size++)
		done += jitdump_parse(&state, &table, (const u8 *)words + done, size - done, 0);
	cr_assert_str_eq(jit_name(&table, 0x1000, 299), "old");
	cr_assert_str_eq(jit_name(&table, 0x1000, 300), "new");
	cr_assert_str_eq(jit_name(&table, 0x200f, 300), "old");
	cr_assert_eq(state.latest_ns, 300);
	jit_table_free(&table);
}

Test(symbols, runtimes_names)
{
	static const char *const cases[][2] = {
		{ "JS:*parse /app/my files/index.js:12:7", "parse" },
		{ "LazyCompile:~get size node:internal/fs:3", "get size" },
		{ "JS:^ /app/index.js:12:7", "(anonymous index.js:12:7)" },
		{ "long com.example.Sum.add(int, long)", "com.example.Sum.add" },
		{ "StubRoutines (1)", "StubRoutines (1)" },
	};
	struct arena arena = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		cr_expect_str_eq(jit_location(cases[i][0], &arena).name, cases[i][1]);
	cr_assert_str_eq(jit_location(cases[0][0], &arena).file, "/app/my files/index.js");
	arena_free(&arena);
}

Test(symbols, bpf_program_takes_anothers_place)
{
	struct kernel_code code = { 0 };
	bool ambiguous;

	kernel_code_note_program(&code, 0x1000, 64, "first", 100);
	kernel_code_note_program(&code, 0x1000, 64, NULL, 200);
	kernel_code_note_program(&code, 0x1000, 64, "second", 300);
	cr_assert_str_eq(kernel_code_find(&code, 0x1010, 199, &ambiguous)->name, "first");
	cr_assert_null(kernel_code_find(&code, 0x1010, 250, &ambiguous));
	cr_assert_str_eq(kernel_code_find(&code, 0x1010, 300, &ambiguous)->name, "second");
	kernel_code_free(&code);
}

Test(symbols, a_reused_address_has_no_name_while_a_perf_map_cannot_tell)
{
	struct jit_table table = { .sure_ns = 10 };

	jit_table_add(&table, 0x1000, 0x100, 0, "old", 3);
	table.sure_ns = 200;
	jit_table_add(&table, 0x1000, 0x100, 100, "new", 3);
	jit_table_add(&table, 0x2000, 0x100, 100, "fresh", 5);
	cr_expect_str_eq(jit_table_find(&table, 0x1010, 99).code->name, "old");
	cr_expect_null(jit_table_find(&table, 0x1010, 150).code);
	cr_expect_str_eq(jit_table_find(&table, 0x1010, 200).code->name, "new");
	cr_expect_str_eq(jit_table_find(&table, 0x2010, 150).code->name, "fresh");
	jit_table_free(&table);
}

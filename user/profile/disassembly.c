// SPDX-License-Identifier: GPL-2.0-or-later
#include "profile/disassembly.h"

#include <capstone/capstone.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process/elf_file.h"
#include "process/file_view.h"
#include "symbols/demangle.h"
#include "symbols/function_bounds.h"
#include "symbols/symbol_table.h"

struct disassembler {
	struct file_view file;
	Elf *elf;
	struct code_segments segments;
	struct symbol_table symbols;
	struct function_bounds bounds;
	struct demangler demangler;
	csh capstone;
	cs_insn *decoded;
	/* What is left of the function */
	const u8 *code;
	size_t size;
	u64 address;
};

static int open_file(struct disassembler *disassembler, const struct dso *dso, const char *path,
		     struct error *err)
{
	u8 id[BUILD_ID_MAX];
	struct stat file;

	/* The path comes from a recording, and opening a device may set something off. */
	if (stat(path, &file) || !S_ISREG(file.st_mode))
		return fail(err, "%s is not on this machine; name a copy with --binary", path);

	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return fail(err, "cannot open %s: %m; name a copy with --binary", path);
	if (file_view_map(&disassembler->file, fd, file.st_size))
		disassembler->elf =
			elf_open_bytes(disassembler->file.bytes, disassembler->file.size);
	close(fd);
	if (!disassembler->elf || elf_build_id(disassembler->elf, id) != dso->build_id_size ||
	    memcmp(id, dso->build_id, dso->build_id_size) != 0)
		return fail(err, "%s is not the file that was recorded; name that with --binary",
			    path);
	return 0;
}

static int start_capstone(struct disassembler *disassembler, const char *path, struct error *err)
{
	GElf_Ehdr header = { 0 };

	gelf_getehdr(disassembler->elf, &header);

	bool is_arm = header.e_machine == EM_AARCH64;
	cs_mode mode = is_arm ? CS_MODE_ARM : header.e_machine == EM_386 ? CS_MODE_32 : CS_MODE_64;

	if ((!is_arm && header.e_machine != EM_386 && header.e_machine != EM_X86_64) ||
	    cs_open(is_arm ? CS_ARCH_ARM64 : CS_ARCH_X86, mode, &disassembler->capstone))
		return fail(err, "%s is for a machine whose code cannot be shown", path);
	if (!is_arm)
		cs_option(disassembler->capstone, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	disassembler->decoded = cs_malloc(disassembler->capstone);
	return disassembler->decoded ? 0 : fail(err, "out of memory");
}

struct disassembler *disassembler_open(const struct dso *dso, const char *path, struct error *err)
{
	struct disassembler *disassembler = xcalloc(1, sizeof(*disassembler));

	if (open_file(disassembler, dso, path, err) || start_capstone(disassembler, path, err)) {
		disassembler_close(disassembler);
		return NULL;
	}
	elf_code_segments(disassembler->elf, &disassembler->segments);
	disassembler->bounds.elf = disassembler->elf;
	symbol_table_add_elf(&disassembler->symbols, disassembler->elf);
	return disassembler;
}

void disassembler_close(struct disassembler *disassembler)
{
	if (disassembler->decoded)
		cs_free(disassembler->decoded, 1);
	if (disassembler->capstone)
		cs_close(&disassembler->capstone);
	demangler_free(&disassembler->demangler);
	function_bounds_free(&disassembler->bounds);
	symbol_table_free(&disassembler->symbols);
	array_free(&disassembler->segments);
	elf_end(disassembler->elf);
	file_view_unmap(&disassembler->file);
	free(disassembler);
}

bool disassembler_seek(struct disassembler *disassembler, u64 offset)
{
	struct range function;
	u64 address;

	if (!segments_address_of(&disassembler->segments, offset, &address))
		return false;

	const struct symbol *symbol = symbol_table_find(&disassembler->symbols, address);

	if (symbol)
		function = (struct range){ symbol->address, .end = symbol->address + symbol->size };
	else if (!function_bounds_find(&disassembler->bounds, address, &function))
		return false;
	disassembler->address = function.start;
	disassembler->size = function.end - function.start;
	disassembler->code = elf_bytes_at(disassembler->elf, offset - (address - function.start),
					  disassembler->size);
	return disassembler->code;
}

/* The function at whose start a direct call or jump lands, or NULL. */
static const char *target_of(struct disassembler *disassembler, const char *operands)
{
	char *rest;
	u64 address = strtoull(operands + (*operands == '#'), &rest, 16);
	const struct symbol *symbol =
		address && !*rest ? symbol_table_find(&disassembler->symbols, address) : NULL;

	return symbol && symbol->address == address ?
		       demangle(&disassembler->demangler, symbol->name).name :
		       NULL;
}

bool disassembler_next(struct disassembler *disassembler, struct instruction *instruction)
{
	const cs_insn *decoded = disassembler->decoded;

	instruction->address = disassembler->address;
	instruction->offset = disassembler->code - disassembler->file.bytes;
	/* After an instruction that is not known, where the next begins is not known either. */
	if (!cs_disasm_iter(disassembler->capstone, &disassembler->code, &disassembler->size,
			    &disassembler->address, disassembler->decoded))
		return false;
	instruction->size = decoded->size;

	const char *target = target_of(disassembler, decoded->op_str);

	snprintf(instruction->text, sizeof(instruction->text),
		 *decoded->op_str ? "%-7s %.160s" : "%s%.160s", decoded->mnemonic,
		 target ? target : decoded->op_str);
	return true;
}

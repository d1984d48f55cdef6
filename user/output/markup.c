// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/markup.h"

#define WEB_FILE(name) ".incbin \"user/output/web/" name "\"\n"
#define EMBED(symbol, files)                                                     \
	__asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" files \
		".byte 0\n.popsection")

EMBED(web_page_html, WEB_FILE("page.html"));
EMBED(web_page_css, WEB_FILE("page.css"));
/* Each module comes after those that it imports. */
EMBED(web_page_js,
      WEB_FILE("common.js") WEB_FILE("data.js") WEB_FILE("tree.js") WEB_FILE("causes.js")
	      WEB_FILE("model.js") WEB_FILE("reading.js") WEB_FILE("address.js")
		      WEB_FILE("search.js") WEB_FILE("flame.js") WEB_FILE("strip.js")
			      WEB_FILE("table.js") WEB_FILE("function.js") WEB_FILE("sample.js")
				      WEB_FILE("tracks.js") WEB_FILE("waits.js")
					      WEB_FILE("heading.js") WEB_FILE("page.js"));
EMBED(web_svg_css, WEB_FILE("svg.css"));
EMBED(web_svg_js, WEB_FILE("svg.js"));

void markup_text(FILE *out, const char *text)
{
	for (; *text; text++) {
		if (*text == '<' || *text == '>' || *text == '&')
			fputs(*text == '<' ? "&lt;" : *text == '>' ? "&gt;" : "&amp;", out);
		else
			putc_unlocked(*text, out);
	}
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdio.h>

/* The files of output/web, as strings. */
extern const char web_page_html[], web_page_css[], web_page_js[], web_svg_css[], web_svg_js[];

/* Clean text, as the content of an XML or HTML element. */
void markup_text(FILE *out, const char *text);

// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/json_writer.h"

#include <math.h>

static void start_value(struct json *json, const char *key)
{
	if (json->needs_comma)
		putc_unlocked(',', json->out);
	if (key)
		fprintf(json->out, "\"%s\":", key);
	json->needs_comma = true;
}

static void open_bracket(struct json *json, const char *key, char bracket)
{
	start_value(json, key);
	putc_unlocked(bracket, json->out);
	json->needs_comma = false;
}

static void close_bracket(struct json *json, char bracket)
{
	putc_unlocked(bracket, json->out);
	json->needs_comma = true;
}

void json_object(struct json *json, const char *key)
{
	open_bracket(json, key, '{');
}

void json_end_object(struct json *json)
{
	close_bracket(json, '}');
}

void json_array(struct json *json, const char *key)
{
	open_bracket(json, key, '[');
}

void json_end_array(struct json *json)
{
	close_bracket(json, ']');
}

void json_string(struct json *json, const char *key, const char *text)
{
	start_value(json, key);
	putc_unlocked('"', json->out);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			putc_unlocked('\\', json->out);
		/* Of all uses of <, only </ and <! mean anything inside a script element. */
		if ((u8)*text < ' ' || (*text == '<' && (text[1] == '/' || text[1] == '!')))
			fprintf(json->out, "\\u%04x", *text);
		else
			putc_unlocked(*text, json->out);
	}
	putc_unlocked('"', json->out);
}

/* By hand, since exports are little else than these. */
void json_count(struct json *json, const char *key, u64 value)
{
	char digits[20];
	size_t count = 0;

	start_value(json, key);
	do {
		digits[count++] = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	while (count)
		putc_unlocked(digits[--count], json->out);
}

void json_number(struct json *json, const char *key, double value)
{
	start_value(json, key);
	if (!isfinite(value))
		fputs("null", json->out);
	else
		fprintf(json->out, "%.15g", round(value * 1e6) / 1e6);
}

void json_bool(struct json *json, const char *key, bool value)
{
	json_literal(json, key, value ? "true" : "false");
}

void json_literal(struct json *json, const char *key, const char *text)
{
	start_value(json, key);
	fputs(text, json->out);
}

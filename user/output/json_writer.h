/* SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdio.h>

#include "base/types.h"

/* Streams JSON. Each value takes its key, which is NULL in an array and at the top. */
struct json {
	FILE *out;
	bool needs_comma;
};

void json_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* The text must be clean. What is written is also safe inside an HTML script element. */
void json_string(struct json *json, const char *key, const char *text);
void json_count(struct json *json, const char *key, u64 value);
void json_number(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);
/* JSON text as it is: "null", "[]" */
void json_literal(struct json *json, const char *key, const char *text);

// SPDX-License-Identifier: GPL-2.0-or-later
import css from "@eslint/css";
import js from "@eslint/js";
import globals from "globals";

export default [
	{
		files: ["**/*.js"],
		languageOptions: { globals: globals.browser },
		rules: {
			...js.configs.recommended.rules,
			eqeqeq: "error",
			"no-var": "error",
			"prefer-const": "error",
			"no-restricted-properties": ["error", { property: "innerHTML", message: "Names are not markup." }],
		},
	},
	{ files: ["tests/**/*.js"], languageOptions: { globals: globals.node } },
	{
		files: ["**/*.css"],
		language: "css/css",
		plugins: { css },
		rules: { "css/no-empty-blocks": "error", "css/no-invalid-at-rules": "error", "css/no-invalid-properties": ["error", { allowUnknownVariables: true }] },
	},
];

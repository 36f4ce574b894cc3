// SPDX-License-Identifier: GPL-2.0-only
module.exports = [
	require("@eslint/js").configs.recommended,
	{
		rules: {
			// The type checker does this, and knows the browser's globals.
			"no-undef": "off",
			"eqeqeq": "error",
			"no-var": "error",
			"prefer-const": ["error", { destructuring: "all" }],
			// These would turn a function's name into markup.
			"no-restricted-properties": ["error", { property: "innerHTML" },
				{ property: "outerHTML" }, { property: "insertAdjacentHTML" }],
		},
	},
];

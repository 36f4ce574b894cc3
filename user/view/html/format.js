// SPDX-License-Identifier: GPL-2.0-only
// Numbers as the text report writes them.

/** @param {number} ns */
export function duration(ns) {
	const units = ["ns", "us", "ms", "s"];
	let unit = 0;
	for (; ns >= 999.5 && unit + 1 < units.length; unit++)
		ns /= 1000;
	return `${ns.toFixed(!unit || ns >= 99.95 ? 0 : ns >= 9.995 ? 1 : 2)} ${units[unit]}`;
}

/**
 * A time since the start, with enough digits to tell it from one a step away.
 * @param {number} ns
 * @param {number} step
 */
export function instant(ns, step) {
	const digits = 9 - Math.floor(Math.log10(Math.max(step, 1)));
	return `${(ns / 1e9).toFixed(Math.max(digits, 0))} s`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
	return `${(whole ? 100 * part / whole : 0).toFixed(1)}%`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
	return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

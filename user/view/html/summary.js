// SPDX-License-Identifier: GPL-2.0-only
// The parts of the page that no selection changes: the title, the verdict and the legend.

import { button, byId, element, styled, swatch } from "./dom.js";
import { duration, percent, plural } from "./format.js";

/** @typedef {import("./profile.js").Profile} Profile */

/** @param {{name: string, color: string}} entry */
function key({ name, color }) {
	return element("li", swatch(color), name);
}

/** @param {Profile} profile */
function showParts({ verdict: { elapsed, cpu, parts }, switches }) {
	byId("elapsed").append(styled("figure", duration(elapsed)), " elapsed, with ",
		`${duration(cpu)} of CPU time: ${(elapsed ? cpu / elapsed : 0).toFixed(1)} CPUs on average`);
	byId("split").hidden = byId("parts").hidden = !switches;
	for (const { name, ns, color } of parts) {
		const piece = swatch(color);
		piece.style.flexGrow = `${1000 * ns / elapsed}`;
		piece.title = `${name}: ${duration(ns)}`;
		byId("split").append(piece);
		if (ns > elapsed / 2000)
			byId("parts").append(element("li", swatch(color), `${name} `,
				element("b", percent(ns, elapsed))));
	}
}

/**
 * @param {Profile} profile
 * @param {import("./flame.js").Flame} flame
 */
function showFixes({ verdict: { elapsed, cpu, fixes, remarks }, switches }, flame) {
	for (const fix of fixes) {
		const text = fix.function ?
			button(() => flame.seek(fix.function), fix.text, fix.text) :
			element("span", fix.text);
		byId("fixes").append(element("li", text, styled("quiet", switches ? "saves " : "takes ",
			element("b", duration(fix.saving)), ` (${percent(fix.saving, switches ? elapsed : cpu)})${fix.range}`)));
	}
	byId("fixes").after(...remarks.map((remark) => element("p", styled("quiet", remark))));
	if (!fixes.length && !remarks.length)
		byId("fixes").replaceWith(styled("quiet", "Nothing stands out."));
}

/**
 * @param {Profile} profile
 * @param {import("./flame.js").Flame} flame
 */
export function showSummary(profile, flame) {
	document.title = `${profile.target} – parprof`;
	byId("target").textContent = byId("target").title = profile.target;
	byId("facts").textContent = [
		plural(profile.threads.filter(({ real }) => real).length, "thread"),
		plural(profile.samples, "sample"),
		...profile.cpus ? [plural(profile.cpus, "CPU")] : [],
		`source: ${profile.source}`,
	].join(" · ");
	showParts(profile);
	showFixes(profile, flame);

	const seen = new Set(profile.pieces.state);
	byId("legend").append(...profile.states.filter((_, i) => seen.has(i)).map(key));
	byId("flame-legend").append(key({ name: "user code", color: profile.states[0].color }),
		key({ name: "kernel code", color: profile.colors.kernel }),
		key({ name: "mostly blocked", color: profile.colors.blocked }));
}

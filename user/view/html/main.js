// SPDX-License-Identifier: GPL-2.0-only
// Owns the selection, and keeps every part of the page in step with it.

import { button, byId, element } from "./dom.js";
import { Flame } from "./flame.js";
import { duration, instant } from "./format.js";
import { Lanes } from "./lanes.js";
import { Path } from "./path.js";
import { load, sum } from "./profile.js";
import { showSummary } from "./summary.js";
import { Timeline } from "./timeline.js";
import { Top } from "./top.js";

/**
 * @typedef {import("./profile.js").Profile} Profile
 * @typedef {import("./profile.js").Selection} Selection
 * @typedef {(change: Partial<Selection>) => void} Select
 */

/**
 * @param {Profile} profile
 * @param {Selection} selection
 * @param {number} total
 */
function showSelection(profile, { span, thread, metric }, total) {
	const length = span.to - span.from, whole = length >= profile.whole.to - profile.whole.from;
	byId("range").textContent = whole ? "Drag to select a time. Click a thread to see only its stacks." :
		`${instant(span.from, length / 100)} to ${instant(span.to, length / 100)} (${duration(length)})`;
	byId("whole-run").hidden = whole;
	byId("all-threads").hidden = !thread;
	byId("all-threads").textContent = `only ${thread?.name} ${thread?.tid} ×`;
	const shown = profile.metrics.find(({ name }) => name === metric);
	byId("total").textContent = `${duration(total)} ${shown?.meaning}`;
	byId("warnings").replaceChildren(...(shown?.warnings ?? []).map((text) => element("li", text)));
	byId("total").title = `${Math.round(total)} ns`;
	for (const choice of byId("metrics").children)
		choice.ariaPressed = `${choice.textContent === metric}`;
}

/**
 * @param {Profile} profile
 * @param {Select} select
 * @param {Flame} flame
 */
function wireControls(profile, select, flame) {
	const span = profile.whole;
	for (const { name, meaning } of profile.metrics)
		byId("metrics").append(button(() => select({ metric: name }), `Shares ${meaning}`, name));
	byId("whole-run").addEventListener("click", () => select({ span }));
	byId("all-threads").addEventListener("click", () => select({ thread: null }));
	addEventListener("resize", () => select({}));
	matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => select({}));
	addEventListener("keydown", (event) => {
		if (event.key === "/" && event.target !== flame.input) {
			event.preventDefault();
			flame.input.focus();
		} else if (event.key === "Escape" && event.target !== flame.input) {
			flame.input.value = "";
			flame.root = 0;
			select({ span, thread: null });
		}
	});
}

/** @param {Profile} profile */
function start(profile) {
	/** @type {Selection} */
	const selection = { span: profile.whole, thread: null, metric: profile.metric };
	const timeline = new Timeline(profile, select), path = new Path(profile, select);
	const lanes = new Lanes(profile, selection, select);
	const flame = new Flame(profile, sum(profile, selection));
	const top = new Top(profile, flame);
	let pending = 0;

	function update() {
		const sums = sum(profile, selection);
		showSelection(profile, selection, sums.total[0]);
		top.update(sums);
		flame.update(sums);
		lanes.update(sums.byThread);
		timeline.draw(selection.span);
		path.draw(selection.span);
	}

	/** @param {Partial<Selection>} change */
	function select(change) {
		if (change.span && change.span.to <= change.span.from)
			return;
		Object.assign(selection, change);
		// The pointer reports more often than the screen changes.
		cancelAnimationFrame(pending);
		pending = requestAnimationFrame(update);
	}

	showSummary(profile, flame);
	wireControls(profile, select, flame);
	document.body.removeAttribute("aria-busy");
	update();
	// Dragging the lanes' corner uncovers more of them, and a scroll bar narrows every canvas.
	new ResizeObserver(() => select({})).observe(byId("lanes"));
}

load().then(start).catch((error) => {
	byId("facts").textContent = `Cannot show this profile (${error}). ` +
		"Export it again, or try a browser from 2023 or later.";
	throw error;
});

// SPDX-License-Identifier: GPL-2.0-only
// A lane for each thread that lived in the selected span. Only those in sight are drawn.

import { Axis, draggable } from "./axis.js";
import { Scroller, byId, explain, find, label, theme } from "./dom.js";
import { plural } from "./format.js";
import { describeThread } from "./profile.js";
import { Strip } from "./strip.js";

/** @typedef {import("./profile.js").Thread} Thread */

const LANE_HEIGHT = 18;

export class Lanes {
	/**
	 * @param {import("./profile.js").Profile} profile
	 * @param {import("./profile.js").Selection} selection
	 * @param {import("./main.js").Select} select
	 */
	constructor(profile, selection, select) {
		this.profile = profile;
		this.selection = selection;
		this.scroller = new Scroller("lanes", LANE_HEIGHT, () => this.draw());
		this.axis = new Axis(selection.span, 0, 0);
		/** @type {Thread[]} */
		this.threads = [];
		this.order = find("#lane-order", HTMLSelectElement);
		this.order.addEventListener("change", () => select({}));

		const { canvas } = this.scroller;
		draggable(canvas, () => this.axis, (span, done) => done && select({ span }), (event) => {
			const thread = this.threads[this.scroller.rowAt(event)] ?? null;
			select({ thread: thread === selection.thread ? null : thread });
		});
		explain(canvas, (event) => this.describe(event));
	}

	/** @param {Map<Thread, number>} times */
	update(times) {
		const { span } = this.selection;
		this.threads = this.profile.threads.filter((t) => t.real && t.from < span.to && t.to > span.from);
		if (this.order.value === "time")
			this.threads.sort((a, b) => (times.get(b) ?? 0) - (times.get(a) ?? 0));
		else
			this.threads.sort((a, b) => a.from - b.from);
		byId("thread-count").textContent = plural(this.threads.length, "thread");
		this.draw();
	}

	/**
	 * The thread's states under the pointer, or in all of the span when that is over its name.
	 * @param {MouseEvent} event
	 */
	describe(event) {
		const thread = this.threads[this.scroller.rowAt(event)];
		if (!thread)
			return [];
		if (event.offsetX < this.axis.left)
			return describeThread(this.profile, thread, this.selection.span).slice(0, 2);
		return describeThread(this.profile, thread, this.axis.pixel(event.offsetX));
	}

	draw() {
		const { pen, width, first, end } = this.scroller.blank(this.threads.length);
		const gutter = parseInt(theme("gutter"));
		this.axis = new Axis(this.selection.span, gutter, width);

		for (let row = first; row < end; row++) {
			const thread = this.threads[row], strip = new Strip(this.axis, this.profile);
			const top = row * LANE_HEIGHT, middle = top + LANE_HEIGHT / 2;
			const chosen = thread === this.selection.thread, tid = `${thread.tid}`;
			const tidLeft = gutter - 8 - pen.measureText(tid).width;

			pen.fillStyle = theme("panel");
			pen.fillRect(gutter, top + 1, width - gutter, LANE_HEIGHT - 3);
			if (chosen) {
				pen.fillStyle = theme("accent");
				pen.fillRect(0, top, gutter - 4, LANE_HEIGHT - 1);
			}
			pen.fillStyle = theme(chosen ? "paper" : "ink");
			label(pen, thread.name, chosen ? 4 : 0, middle, tidLeft - 8);
			pen.fillStyle = theme(chosen ? "paper" : "quiet");
			pen.fillText(tid, tidLeft, middle);

			strip.add(thread, this.selection.span);
			strip.draw(pen, top + 1, LANE_HEIGHT - 3);
		}
	}
}

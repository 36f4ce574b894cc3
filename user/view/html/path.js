// SPDX-License-Identifier: GPL-2.0-only
// The critical path within the selected span, under the ruler that the lanes share.

import { Axis, RULER_HEIGHT, draggable } from "./axis.js";
import { blank, explain, find, label, theme } from "./dom.js";
import { duration } from "./format.js";
import { describeThread } from "./profile.js";
import { Strip } from "./strip.js";

const PATH_HEIGHT = 22;

export class Path {
	/**
	 * @param {import("./profile.js").Profile} profile
	 * @param {import("./main.js").Select} select
	 */
	constructor(profile, select) {
		this.profile = profile;
		this.canvas = find("#path", HTMLCanvasElement);
		this.axis = new Axis(profile.whole, 0, 0);
		const { from, length } = profile.path;
		draggable(this.canvas, () => this.axis, (span, done) => done && select({ span }), (event) => {
			const i = this.segmentAt(event);
			if (i >= 0)
				select({ span: { from: from[i], to: from[i] + length[i] } });
		});
		explain(this.canvas, (event) => this.describe(event));
	}

	/** @param {MouseEvent} event */
	segmentAt(event) {
		const { from, length } = this.profile.path, time = this.axis.time(event.offsetX);
		return from.findIndex((start, i) => start <= time && time < start + length[i]);
	}

	/** @param {MouseEvent} event */
	describe(event) {
		const { path, threads } = this.profile, i = this.segmentAt(event);
		const thread = threads[path.thread[i]];
		if (!thread)
			return [];
		const [name, ...rest] = describeThread(this.profile, thread, this.axis.pixel(event.offsetX));
		return [`${name}, on the path for ${duration(path.length[i])}`, ...rest];
	}

	/** @param {import("./axis.js").Span} span */
	draw(span) {
		const { pen, width } = blank(this.canvas);
		const { threads, path: { from, length, thread } } = this.profile;
		const axis = this.axis = new Axis(span, 0, width), top = RULER_HEIGHT + 4;
		const middle = top + PATH_HEIGHT / 2 + 1, strip = new Strip(axis, this.profile);

		axis.drawRuler(pen);
		if (!this.profile.switches)
			pen.fillText("There is none without context switches.", 0, middle);
		for (let i = 0; i < from.length; i++)
			if (thread[i] >= 0 && from[i] < span.to && from[i] + length[i] > span.from)
				strip.add(threads[thread[i]], { from: from[i], to: from[i] + length[i] });
		strip.draw(pen, top, PATH_HEIGHT);

		// One label for each stretch that the path stays on a thread.
		const [paper, ink] = [theme("paper"), theme("label")];
		for (let first = 0, last = 0; last < from.length; last++) {
			if (thread[last + 1] === thread[first])
				continue;
			const left = axis.x(from[first]), right = axis.x(from[last] + length[last]);
			if (right - left > 8) {
				pen.fillStyle = paper;
				pen.fillRect(Math.round(right) - 1, top, 1, PATH_HEIGHT);
				pen.fillStyle = ink;
				label(pen, threads[thread[first]]?.name ?? "", left + 4, middle,
					right - left - 8);
			}
			first = last + 1;
		}
	}
}

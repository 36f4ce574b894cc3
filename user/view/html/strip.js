// SPDX-License-Identifier: GPL-2.0-only
// A row of pixels that shows states over time. Where states share a pixel, they share its height.

import { piecesIn } from "./profile.js";

export class Strip {
	/**
	 * @param {import("./axis.js").Axis} axis
	 * @param {import("./profile.js").Profile} profile
	 */
	constructor(axis, profile) {
		this.axis = axis;
		this.profile = profile;
		/** @type {Float64Array[]} By state, with holes for those that do not occur. */
		this.sums = [];
	}

	/**
	 * Adds what a thread did within a span.
	 * @param {import("./profile.js").Thread} thread
	 * @param {import("./axis.js").Span} span
	 */
	add(thread, span) {
		const { from, length, state, [thread.real ? "thread" : "critical"]: ns } = this.profile.pieces;
		const [first, end] = piecesIn(this.profile, thread, span);
		for (let i = first; i < end; i++) {
			const a = Math.max(from[i], span.from), b = Math.min(from[i] + length[i], span.to);
			if (a < b)
				this.axis.spread(this.sums[state[i]] ??= new Float64Array(this.axis.pixels), a, b,
					ns[i] * (b - a) / length[i]);
		}
	}

	/**
	 * @param {CanvasRenderingContext2D} pen
	 * @param {number} top
	 * @param {number} height
	 */
	draw(pen, top, height) {
		const { pixels, left, step } = this.axis;
		const whole = new Float64Array(pixels), below = new Float64Array(pixels);
		this.sums.forEach((sums) => sums.forEach((ns, x) => (whole[x] += ns)));
		// A thread that lived for less than a pixel fills it, unless the rest may have been waits.
		const least = this.profile.switches ? 0 : step;
		const scale = whole.map((ns) => ns > step * 1e-9 ? height / Math.max(ns, least) : 0);

		this.sums.forEach((sums, state) => {
			pen.fillStyle = this.profile.states[state].color;
			// Equal neighbours make one rectangle.
			let start = 0, low = 0, high = 0;
			for (let x = 0; x <= pixels; x++) {
				const a = x < pixels ? Math.round(below[x] * scale[x]) : -1;
				const b = x < pixels ? Math.round((below[x] += sums[x]) * scale[x]) : -1;
				if (a === low && b === high)
					continue;
				if (high > low)
					pen.fillRect(left + start, top + height - high, x - start, high - low);
				start = x;
				low = a;
				high = b;
			}
		});
	}
}

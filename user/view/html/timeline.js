// SPDX-License-Identifier: GPL-2.0-only
// Parallelism over the whole run, with its phases and the selected span.

import { Axis, RULER_HEIGHT, draggable } from "./axis.js";
import { blank, button, byId, element, explain, find, theme } from "./dom.js";
import { duration, instant } from "./format.js";

// Room above the chart for half of its highest label.
const HEADROOM = 7;

export class Timeline {
	/**
	 * @param {import("./profile.js").Profile} profile
	 * @param {import("./main.js").Select} select
	 */
	constructor(profile, select) {
		this.profile = profile;
		this.canvas = find("#timeline", HTMLCanvasElement);
		this.axis = new Axis(profile.whole, 0, 0);
		this.busy = new Float64Array();
		draggable(this.canvas, () => this.axis, (span) => select({ span }),
			() => select({ span: profile.whole }));
		explain(this.canvas, (event) => this.describe(Math.floor(event.offsetX)));

		for (const { from, to, kind, text } of profile.phases) {
			const phase = button(() => select({ span: { from, to } }),
				`${kind} for ${duration(to - from)}\n${text}`, element("b", kind), ` ${text}`);
			phase.style.width = `${100 * (to - from) / (profile.whole.to - profile.whole.from)}%`;
			byId("phases").append(phase);
		}
		byId("phases-track").hidden = !profile.phases.length;
	}

	/** @param {number} x */
	describe(x) {
		const { step } = this.axis;
		if (!(x in this.busy))
			return [];
		return [`${(this.busy[x] / step).toFixed(1)} running at ${instant(this.axis.time(x), step)}`];
	}

	/** @param {number} width */
	measure(width) {
		const { from, length, busy } = this.profile.levels;
		this.axis = new Axis(this.profile.whole, 0, width);
		this.busy = new Float64Array(this.axis.pixels);
		for (let i = 0; i < from.length; i++)
			this.axis.spread(this.busy, from[i], from[i] + length[i], busy[i]);
	}

	/** @param {import("./axis.js").Span} span */
	draw(span) {
		const { pen, width, height } = blank(this.canvas);
		if (width !== this.busy.length)
			this.measure(width);
		const { axis, profile } = this, top = RULER_HEIGHT + HEADROOM, room = height - top;
		const peak = Math.max(1, Math.ceil(Math.max(...this.busy) / axis.step - 0.05));

		pen.fillStyle = theme("panel");
		pen.fillRect(0, top, width, room);
		pen.fillStyle = profile.states[0].color;
		this.busy.forEach((ns, x) => pen.fillRect(x, height, 1, -room * ns / axis.step / peak));
		pen.fillStyle = theme("paper");
		for (let level = 1; level < peak && peak <= 8; level++)
			pen.fillRect(0, Math.round(height - room * level / peak), width, 1);
		axis.drawRuler(pen);
		byId("peak").textContent = `${peak}`;

		if (span.from > profile.whole.from || span.to < profile.whole.to) {
			const left = axis.x(span.from), right = axis.x(span.to);
			pen.globalAlpha = 0.65;
			pen.fillStyle = theme("paper");
			pen.fillRect(0, top, left, room);
			pen.fillRect(right, top, width - right, room);
			pen.globalAlpha = 1;
			pen.strokeStyle = theme("accent");
			pen.lineWidth = 2;
			pen.strokeRect(left + 1, top + 1, Math.max(right - left - 2, 0), room - 2);
		}
	}
}

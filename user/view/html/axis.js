// SPDX-License-Identifier: GPL-2.0-only
// A range of time laid over pixels: its ruler, and choosing a part of it with the pointer.

import { theme } from "./dom.js";
import { instant } from "./format.js";

export const RULER_HEIGHT = 20;

/** @typedef {{from: number, to: number}} Span Nanoseconds since the start. */

export class Axis {
	/**
	 * @param {Span} span
	 * @param {number} left
	 * @param {number} right
	 */
	constructor(span, left, right) {
		this.from = span.from;
		this.to = span.to;
		this.left = left;
		this.pixels = Math.max(Math.floor(right - left), 1);
		this.step = Math.max(span.to - span.from, 1) / this.pixels;
	}

	/** @param {number} time */
	x(time) {
		return this.left + (Math.min(Math.max(time, this.from), this.to) - this.from) / this.step;
	}

	/** @param {number} x */
	time(x) {
		return Math.min(Math.max(this.from + (x - this.left) * this.step, this.from), this.to);
	}

	/** @param {number} x */
	pixel(x) {
		return { from: this.time(x), to: this.time(x + 1) };
	}

	/**
	 * Spreads an amount evenly from one time to another, and adds to each pixel its part.
	 * @param {Float64Array} sums
	 * @param {number} from
	 * @param {number} to
	 * @param {number} amount
	 */
	spread(sums, from, to, amount) {
		if (to <= this.from || from >= this.to)
			return;
		const a = (from - this.from) / this.step, b = (to - this.from) / this.step;
		const end = Math.min(b, this.pixels);
		for (let i = Math.max(Math.floor(a), 0); i < end && a < b; i++)
			sums[i] += amount * (Math.min(b, i + 1) - Math.max(a, i)) / (b - a);
	}

	/** @param {CanvasRenderingContext2D} pen */
	drawRuler(pen) {
		const least = this.step * 100, power = 10 ** Math.floor(Math.log10(least));
		const gap = Math.max(([1, 2, 5].find((n) => n * power >= least) ?? 10) * power, 1);
		pen.fillStyle = theme("quiet");
		for (let time = Math.ceil(this.from / gap) * gap; time < this.to; time += gap) {
			const x = Math.round(this.x(time)), text = instant(time, gap);
			pen.fillRect(x, 5, 1, RULER_HEIGHT - 8);
			if (x + 4 + pen.measureText(text).width < this.left + this.pixels)
				pen.fillText(text, x + 4, RULER_HEIGHT / 2 + 1);
		}
	}
}

/**
 * Reports the span that the pointer is dragged over: as it grows, and once more when it is done.
 * A press that goes nowhere is a click.
 * @param {HTMLCanvasElement} canvas
 * @param {() => Axis} axis
 * @param {(span: Span, done: boolean) => void} onDrag
 * @param {(event: MouseEvent) => void} onClick
 */
export function draggable(canvas, axis, onDrag, onClick) {
	/** @type {{x: number, moved: boolean} | null} */
	let press = null;

	/**
	 * @param {PointerEvent} event
	 * @param {boolean} done
	 */
	function follow(event, done) {
		if (!press)
			return;
		const a = axis().time(press.x), b = axis().time(event.offsetX);
		const span = { from: Math.round(Math.min(a, b)), to: Math.round(Math.max(a, b)) };
		press.moved ||= Math.abs(event.offsetX - press.x) > 3;
		if (press.moved)
			onDrag(span, done);
		else if (done)
			onClick(event);
		if (done)
			press = null;
	}

	canvas.addEventListener("pointerdown", (event) => {
		if (event.button)
			return;
		press = { x: event.offsetX, moved: false };
		canvas.setPointerCapture(event.pointerId);
	});
	canvas.addEventListener("pointermove", (event) => follow(event, false));
	canvas.addEventListener("pointerup", (event) => follow(event, true));
	canvas.addEventListener("pointercancel", () => (press = null));
}

// SPDX-License-Identifier: GPL-2.0-only
// The flame graph: callers above callees, the widest on the left.

import { Scroller, byId, explain, find, label, theme } from "./dom.js";
import { duration, percent } from "./format.js";
import { frameOf } from "./profile.js";

/** @typedef {{node: number, x: number, width: number}} Box Measured in widths of the graph. */

const ROW_HEIGHT = 18;
const NARROWEST = 1 / 2000;

export class Flame {
	/**
	 * @param {import("./profile.js").Profile} profile
	 * @param {import("./profile.js").Sums} sums
	 */
	constructor(profile, sums) {
		this.profile = profile;
		this.sums = sums;
		this.root = 0;
		/** @type {Box[][]} */
		this.rows = [];
		/** @type {boolean[] | null} By frame, while there is a search. */
		this.matches = null;

		const { parent } = profile.nodes;
		/** By node: how much of its total lies in matches. */
		this.matched = new Float64Array(parent.length);
		this.firstChild = new Uint32Array(parent.length);
		this.sibling = new Uint32Array(parent.length);
		for (let node = parent.length - 1; node > 0; node--) {
			this.sibling[node] = this.firstChild[parent[node]];
			this.firstChild[parent[node]] = node;
		}

		this.scroller = new Scroller("flame", ROW_HEIGHT, () => this.draw());
		this.scroller.canvas.addEventListener("click", (event) => {
			this.zoom(this.nodeAt(event) ?? this.root);
		});
		explain(this.scroller.canvas, (event) => this.describe(this.nodeAt(event)));
		byId("zoom-out").addEventListener("click", () => this.zoom(0));
		this.input = find("#search", HTMLInputElement);
		this.input.addEventListener("input", () => this.update(this.sums));
	}

	/** @param {MouseEvent} event */
	nodeAt(event) {
		const x = event.offsetX / this.scroller.canvas.clientWidth;
		const row = this.rows[this.scroller.rowAt(event)];
		return row?.find((box) => box.x <= x && x < box.x + box.width)?.node;
	}

	/** @param {number | undefined} node */
	describe(node) {
		if (node === undefined)
			return [];
		const { self, total, blocked } = this.sums, { name, dso, kind } = frameOf(this.profile, node);
		const caller = this.profile.nodes.parent[node];
		return [
			name,
			`${duration(total[node])}, ${percent(total[node], total[0])} of all` +
				(caller ? `, ${percent(total[node], total[caller])} of its caller` : ""),
			kind === "wait" ? "" : `${duration(self[node])} in itself, ${duration(blocked[node])} blocked`,
			dso,
		];
	}

	/** @param {string} text */
	seek(text) {
		this.input.value = text;
		this.zoom(0);
		this.scroller.box.scrollIntoView({ block: "nearest" });
	}

	/** @param {number} node */
	zoom(node) {
		this.root = node;
		this.update(this.sums);
	}

	/** @param {import("./profile.js").Sums} sums */
	update(sums) {
		this.sums = sums;
		while (this.root && !sums.total[this.root])
			this.root = this.profile.nodes.parent[this.root];
		byId("zoom-out").hidden = !this.root;
		this.search();
		this.layOut();
		this.draw();
	}

	search() {
		const text = this.input.value.toLowerCase(), { frames, nodes } = this.profile;
		this.matches = text ? frames.map(({ name }) => name.toLowerCase().includes(text)) : null;
		byId("matched").textContent = "";
		if (!this.matches)
			return;
		// Children come after their parents, so each sum is whole before it is passed up.
		const { total } = this.sums, matched = this.matched.fill(0);
		for (let node = matched.length - 1; node > 0; node--) {
			if (this.matches[nodes.frame[node]])
				matched[node] = total[node];
			matched[nodes.parent[node]] += matched[node];
		}
		const [ns] = matched;
		byId("matched").textContent = ns ? `${percent(ns, total[0])} matches` : "no match";
	}

	layOut() {
		const { total } = this.sums, whole = total[this.root];
		this.rows = [];
		for (let node = this.root; node; node = this.profile.nodes.parent[node])
			this.rows.unshift([{ node: this.profile.nodes.parent[node], x: 0, width: 1 }]);

		for (let row = [{ node: this.root, x: 0, width: 1 }]; row.length;) {
			this.rows.push(row);
			row = row.flatMap(({ node, x }) => {
				const children = [];
				for (let child = this.firstChild[node]; child; child = this.sibling[child])
					if (total[child] > whole * NARROWEST)
						children.push(child);
				return children.sort((a, b) => total[b] - total[a]).map((child) => {
					const box = { node: child, x, width: total[child] / whole };
					x += box.width;
					return box;
				});
			});
		}
	}

	draw() {
		const { pen, width, first, end } = this.scroller.blank(this.rows.length);
		const { total, blocked } = this.sums, { nodes, colors } = this.profile;
		const [panel, quiet, ink, accent] = ["dim", "quiet", "label", "accent"].map(theme);
		const rootRow = this.rows.findIndex((row) => row[0].node === this.root);

		for (let row = first; row < end; row++) {
			for (const box of this.rows[row]) {
				const frame = frameOf(this.profile, box.node);
				const x = Math.round(box.x * width), y = row * ROW_HEIGHT;
				const w = Math.round((box.x + box.width) * width) - x;
				const code = frame.kind === "user" || frame.kind === "kernel";
				const waits = code && blocked[box.node] > total[box.node] / 2;
				const dim = this.matches ? !this.matches[nodes.frame[box.node]] : row < rootRow;

				pen.fillStyle = dim ? panel : waits ? colors.blocked : frame.color;
				pen.fillRect(x, y, w > 2 ? w - 1 : w, ROW_HEIGHT - 1);
				// A match may be too narrow to see, so its callers are underlined for their share.
				if (dim && this.matches && this.matched[box.node]) {
					pen.fillStyle = accent;
					pen.fillRect(x, y + ROW_HEIGHT - 3, w * this.matched[box.node] / total[box.node], 2);
				}
				pen.fillStyle = dim ? quiet : ink;
				label(pen, total[0] ? frame.name : "No time of this kind in the selection.",
					x + 4, y + ROW_HEIGHT / 2, w - 8);
			}
		}
	}
}

// SPDX-License-Identifier: GPL-2.0-only
// The functions and waits with the most time of their own, as text that can be copied.

import { button, byId, element, styled } from "./dom.js";
import { duration, percent } from "./format.js";

/** @typedef {import("./profile.js").Frame} Frame */

const TOP_ROWS = 15;

export class Top {
	/**
	 * @param {import("./profile.js").Profile} profile
	 * @param {import("./flame.js").Flame} flame
	 */
	constructor({ frames, nodes }, flame) {
		this.flame = flame;
		/**
		 * A function has a row for its work, and one for each kind of wait.
		 * @type {{symbol: Frame, wait: Frame | null}[]}
		 */
		this.rows = [];
		const numbers = new Map();
		this.rowOfNode = nodes.symbol.map((symbol, node) => {
			const leaf = nodes.frame[node], waits = frames[leaf].kind === "wait" && leaf !== symbol;
			const key = (waits ? leaf * frames.length : 0) + symbol;
			if (!numbers.has(key)) {
				numbers.set(key, this.rows.length);
				this.rows.push({ symbol: frames[symbol], wait: waits ? frames[leaf] : null });
			}
			return numbers.get(key);
		});
	}

	/** @param {import("./profile.js").Sums} sums */
	update({ self, total }) {
		const { rows, rowOfNode } = this, sums = new Float64Array(rows.length);
		for (let node = 0; node < self.length; node++)
			sums[rowOfNode[node]] += self[node];
		const best = [...rows.keys()].filter((row) => sums[row] > 0).sort((a, b) => sums[b] - sums[a]);

		byId("top").replaceChildren(...best.slice(0, TOP_ROWS).map((row) => {
			const { symbol, wait } = rows[row], bar = styled("meter");
			const name = button(() => this.flame.seek(symbol.name), symbol.name,
				wait ? `${symbol.name} ${wait.name}` : symbol.name);
			bar.style.width = percent(sums[row], sums[best[0]]);
			bar.style.background = (wait ?? symbol).color;
			const cells = [bar, percent(sums[row], total[0]), duration(sums[row]), name, symbol.dso];
			return element("tr", ...cells.map((cell) => element("td", cell)));
		}));
	}
}

// SPDX-License-Identifier: GPL-2.0-only
// The data that html.c wrote into the page, and sums over a selection of it.

import { byId } from "./dom.js";
import { duration, percent } from "./format.js";

/**
 * @typedef {import("./axis.js").Span} Span
 * @typedef {{name: string, color: string, blocked: boolean}} State Running comes first.
 * @typedef {"thread" | "user" | "kernel" | "wait"} Kind
 * @typedef {{name: string, dso: string, color: string, kind: Kind}} Frame
 * @typedef {Span & {name: string, tid: number, real: boolean, first: number, end: number}} Thread
 *   Its pieces are those from `first` up to `end`. One that is not real holds nobody's time.
 * @typedef {Record<string, Float64Array>} Table Columns of equal length.
 *
 * @typedef {object} Verdict
 * @property {number} elapsed
 * @property {number} cpu
 * @property {{name: string, color: string, ns: number}[]} parts They add up to the elapsed time.
 * @property {{text: string, saving: number, range: string, function: string}[]} fixes
 * @property {string[]} remarks On fixes that overlap, or that only help together.
 *
 * @typedef {object} Profile
 * @property {string} target
 * @property {string} source
 * @property {Span} whole
 * @property {number} samples
 * @property {number} cpus
 * @property {Verdict} verdict
 * @property {(Span & {kind: string, text: string})[]} phases
 * @property {{name: string, meaning: string, warnings: string[]}[]} metrics
 * @property {string} metric The one to show first.
 * @property {State[]} states
 * @property {{kernel: string, blocked: string}} colors
 * @property {boolean} switches Without them only running time is known, and only from samples.
 * @property {Frame[]} frames
 * @property {Thread[]} threads
 * @property {Table} nodes The call tree: parent, frame, symbol (the frame that names the node's
 *   own time). The root is 0, and parents come first.
 * @property {Table} pieces Time at one node: from, length, node, state, and a column a metric.
 * @property {Table} levels Parallelism: from, length, busy (the integral of N dt).
 * @property {Table} path The critical path: from, length, thread (-1 if it has no pieces).
 *
 * @typedef {object} Selection
 * @property {Span} span
 * @property {Thread | null} thread
 * @property {string} metric
 *
 * @typedef {object} Sums Nanoseconds by node.
 * @property {Float64Array} self
 * @property {Float64Array} total
 * @property {Float64Array} blocked That part of the total.
 */

/**
 * Undoes column.c: base64, zlib, then a zigzag varint a value.
 * @param {{rows: number, delta: boolean, data: string}} column
 */
async function decode({ rows, delta, data }) {
	const text = atob(data), packed = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++)
		packed[i] = text.charCodeAt(i);
	const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
	const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
	const values = new Float64Array(rows);
	for (let row = 0, at = 0, previous = 0; row < rows; row++) {
		// Times need more than the 32 bits that shifts would keep.
		const negative = bytes[at] & 1;
		let value = (bytes[at] & 127) >> 1;
		for (let scale = 64; bytes[at++] & 128; scale *= 128)
			value += (bytes[at] & 127) * scale;
		previous = values[row] = (negative ? -value - 1 : value) + (delta ? previous : 0);
	}
	return values;
}

/** @returns {Promise<Profile>} */
export async function load() {
	const profile = JSON.parse(byId("profile").textContent ?? "");
	byId("profile").remove();
	for (const table of [profile.nodes, profile.pieces, profile.levels, profile.path])
		for (const name of Object.keys(table))
			table[name] = await decode(table[name]);

	/** @type {Table} */
	const pieces = profile.pieces;
	pieces.cpu = pieces.thread.map((ns, i) => pieces.state[i] ? 0 : ns);
	if (!profile.switches)
		profile.levels = { from: pieces.from, length: pieces.length, busy: pieces.cpu };
	return profile;
}

/**
 * The part of a piece that lies within a span, from 0 to 1.
 * @param {number} from
 * @param {number} length
 * @param {Span} span
 */
function overlap(from, length, span) {
	if (from >= span.from && from + length <= span.to)
		return 1;
	const inside = Math.min(from + length, span.to) - Math.max(from, span.from);
	return inside > 0 ? inside / length : 0;
}

/**
 * The pieces of a thread that touch a span, as indexes from one up to another.
 * @param {Profile} profile
 * @param {Thread} thread
 * @param {Span} span
 */
export function piecesIn({ pieces: { from, length } }, thread, span) {
	/** @param {(i: number) => boolean} test */
	function firstThat(test) {
		let low = thread.first, high = thread.end;
		while (low < high) {
			const middle = (low + high) >>> 1;
			[low, high] = test(middle) ? [low, middle] : [middle + 1, high];
		}
		return low;
	}
	return [firstThat((i) => from[i] + length[i] >= span.from), firstThat((i) => from[i] > span.to)];
}

/**
 * Sums the selected pieces over the call tree. Each thread's sum ignores the choice of a thread.
 * @param {Profile} profile
 * @param {Selection} selection
 * @returns {Sums & {byThread: Map<Thread, number>}}
 */
export function sum(profile, { span, thread: only, metric }) {
	const { from, length, node, state, [metric]: value } = profile.pieces;
	const { parent } = profile.nodes;
	const self = new Float64Array(parent.length), blocked = new Float64Array(parent.length);
	const byThread = new Map();

	for (const thread of profile.threads) {
		const chosen = !only || thread === only;
		const [first, end] = piecesIn(profile, thread, span);
		let all = 0;
		for (let i = first; i < end; i++) {
			const ns = value[i] * overlap(from[i], length[i], span);
			all += ns;
			if (chosen && ns) {
				self[node[i]] += ns;
				blocked[node[i]] += profile.states[state[i]].blocked ? ns : 0;
			}
		}
		byThread.set(thread, all);
	}
	const total = self.slice();
	for (let i = parent.length - 1; i > 0; i--) {
		total[parent[i]] += total[i];
		blocked[parent[i]] += blocked[i];
	}
	return { self, total, blocked, byThread };
}

/**
 * @param {Profile} profile
 * @param {number} node
 */
export function frameOf(profile, node) {
	return profile.frames[profile.nodes.frame[node]];
}

/**
 * What a thread did within a span, as lines for a tooltip.
 * @param {Profile} profile
 * @param {Thread} thread
 * @param {Span} span
 */
export function describeThread(profile, thread, span) {
	const { states, pieces: { from, length, state, node, thread: ns } } = profile;
	const [first, end] = piecesIn(profile, thread, span), sums = states.map(() => 0);
	let all = 0, most = 0, chief = -1;
	for (let i = first; i < end; i++) {
		const part = ns[i] * overlap(from[i], length[i], span);
		sums[state[i]] += part;
		all += part;
		if (part > most)
			[most, chief] = [part, i];
	}
	const shares = sums.map((part, i) => part ? `${states[i].name} ${percent(part, all)}` : "");
	return [
		thread.real ? `${thread.name} ${thread.tid}` : "no known thread",
		shares.filter(Boolean).join(", "),
		chief < 0 ? "" : `${duration(ns[chief])} in ${callers(profile, node[chief])}`,
	];
}

/**
 * The innermost frames of a node, as "a → b → c".
 * @param {Profile} profile
 * @param {number} node
 */
function callers(profile, node) {
	const names = [];
	for (; node && names.length < 5; node = profile.nodes.parent[node])
		if (frameOf(profile, node).kind !== "kernel" || !names.length)
			names.unshift(frameOf(profile, node).name);
	return (node ? "… → " : "") + names.join(" → ");
}

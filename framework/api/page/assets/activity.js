// The figures and plots. The daemon has only totals; their history is kept here.
import { make, show } from "./dom.js";
import { count, duration, roughly } from "./format.js";
import { showPlot } from "./plot.js";

/** @import { Totals } from "./daemon.js" */
/** @typedef {Totals & {time: number}} Sample */

const KEPT_MS = 10 * 60_000;

/** @type {Sample[]} */
let samples = [];

/**
 * @param {"published" | "delivered"} total
 * @param {Sample} sample
 * @param {Sample | undefined} before
 * @returns {number | null} null at first, and after a restart has reset the total
 */
function rate(total, sample, before) {
	if (!before || sample[total] < before[total]) return null;
	return ((sample[total] - before[total]) * 1000) / (sample.time - before.time);
}

/** @param {"published" | "delivered"} total */
const rates = (total) =>
	samples.map((sample, index) => ({ time: sample.time, value: rate(total, sample, samples[index - 1]) }));

/** @param {"pushLag" | "pullLag"} lag */
const lags = (lag) => samples.map((sample) => ({ time: sample.time, value: sample[lag] }));

/**
 * @param {string} name
 * @param {string} value
 */
const figure = (name, value, tone = "") => make("div", "", make("dt", "", name), make("dd", tone, value));

/** @param {Totals} totals */
function showFigures(totals) {
	show(
		"figures",
		figure("Subscriptions", count(totals.subscriptions)),
		figure("Failing", count(totals.failing), totals.failing ? "bad" : ""),
		figure("Published", count(totals.published)),
		figure("Delivered", count(totals.delivered)),
		figure("Waiting", count(totals.waiting)),
		figure("Dropped", count(totals.dropped), totals.dropped ? "bad" : ""),
	);
}

export function showPlots() {
	if (samples.length === 0) return;
	showPlot("rates", (value) => `${roughly(value)}/s`, [
		{ name: "published", tone: "accent", points: rates("published") },
		{ name: "delivered", tone: "warn", points: rates("delivered") },
	]);
	showPlot("lag", duration, [
		{ name: "pushed", tone: "accent", points: lags("pushLag") },
		{ name: "pulled", tone: "warn", points: lags("pullLag") },
	]);
}

/** @param {Totals} totals */
export function showActivity(totals) {
	const now = Date.now();
	samples = samples.filter(({ time }) => time < now && time >= now - KEPT_MS);
	samples.push({ ...totals, time: now });
	showFigures(totals);
	showPlots();
}

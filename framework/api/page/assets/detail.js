// The subscription that the address names, as /#UUID: why its events do or do not arrive.
import { getDetail, Refusal, UNREACHABLE } from "./daemon.js";
import { find, make, show } from "./dom.js";
import { count, dateTime } from "./format.js";
import { backlogOf, scopesOf } from "./subscriptions.js";

/** @import { Detail } from "./daemon.js" */

const dialog = find("detail", HTMLDialogElement);
/** Asking for it again would only add refusals to the daemon's log. */
let isGone = false;

const chosenId = () => /^#([0-9a-f-]{36})$/i.exec(location.hash)?.[1];

/** @param {string} code of a verdict */
function toneOf(code) {
	if (["up-to-date", "sending", "batch-filling"].includes(code)) return "good";
	return /failing|silent|unavailable|rejects|lost|no-source/.test(code) ? "bad" : "warn";
}

/** @param {Detail} detail */
const answersOf = ({ plugins }) =>
	plugins
		.map(({ source, targets, status, reason }) => {
			const about = source ?? targets.join(" ");
			return `${about}: ${status.toLowerCase()}${reason ? ` (${reason})` : ""}`;
		})
		.join(", ");

/**
 * @param {Detail} detail
 * @returns {[name: string, value: Node | string | null][]} with null or "" for what it lacks
 */
const facts = (detail) => [
	["Identifier", make("code", "", detail.id)],
	["Owner", detail.owner ?? "anonymous"],
	["Reads", scopesOf(detail)],
	["Filter", detail.filter && make("code", "", detail.filter)],
	["Sources' answers", answersOf(detail)],
	["Delivery", detail.notifyTo ?? detail.delivery],
	["EndTo", detail.endTo],
	["Expires", detail.expires ? dateTime(detail.expires) : "never"],
	["Matched", count(detail.matched)],
	["Filtered out", detail.filter && count(detail.filteredOut)],
	["Filter failures", detail.lastFilterError && `${count(detail.filterFailures)}: ${detail.lastFilterError}`],
	["Sent", count(detail.sent)],
	["Waiting", backlogOf(detail)],
	["Capacity", detail.capacity === null ? null : count(detail.capacity)],
	["Dropped", count(detail.dropped)],
	["Last error", detail.lastError],
	["Next attempt", detail.nextAttempt && dateTime(detail.nextAttempt)],
];

/**
 * @param {string} tone
 * @param {string} text
 */
function showVerdict(tone, text) {
	find("verdict", HTMLElement).className = tone;
	show("verdict", text);
}

/** @param {Detail} detail */
function showDetail(detail) {
	show("detail-title", detail.subscriptionId ?? "Subscription");
	showVerdict(toneOf(detail.verdict.code), detail.verdict.text);
	const pairs = facts(detail).flatMap(([name, value]) =>
		value ? [make("dt", "", name), make("dd", "", value)] : [],
	);
	show("facts", ...pairs);
}

export async function refreshDetail() {
	const id = chosenId();
	if (!id || isGone) return;
	try {
		const detail = await getDetail(id);
		if (id === chosenId()) showDetail(detail);
	} catch (error) {
		if (id !== chosenId()) return;
		isGone = error instanceof Refusal && error.status < 500;
		showVerdict("bad", error instanceof Refusal ? error.message : UNREACHABLE);
		if (isGone) show("facts");
	}
}

export function watchAddress() {
	const follow = () => {
		isGone = false;
		if (!chosenId()) return dialog.close();
		show("detail-title", "Subscription");
		showVerdict("quiet", "Asking the daemon…");
		show("facts");
		if (!dialog.open) dialog.showModal();
		refreshDetail();
	};
	addEventListener("hashchange", follow);
	find("close", HTMLButtonElement).addEventListener("click", () => dialog.close());
	dialog.addEventListener("close", () => {
		if (!dialog.open) history.replaceState(null, "", "#");
	});
	follow();
}

// Numbers and times, as the reader's locale writes them.

const whole = new Intl.NumberFormat();
const rough = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number} value */
export const count = (value) => whole.format(value);

/** @param {number} value */
export const roughly = (value) => rough.format(value);

/** @param {string | number} time */
export const timeOfDay = (time) => new Date(time).toLocaleTimeString(undefined, { hourCycle: "h23" });

/** @param {string} time */
export const dateTime = (time) =>
	new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" });

/** @param {number} seconds */
export function duration(seconds) {
	if (seconds < 120) return `${roughly(seconds)} s`;
	if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
	return `${count(Math.round(seconds / 3600))} h`;
}

// The data that page_data.cc embeds in the page, and the user's current choices.

/**
 * @typedef {{name: string, object: string, file: string}} Row A function, or an object.
 *
 * @typedef {[string, [number, number]]} RowNoise A name, and its self and inclusive noise.
 *
 * @typedef {object} Metric
 * @property {string} name
 * @property {string} title
 * @property {boolean} countsCalls If so, a value counts only the last call of its stack.
 * @property {string} unit
 * @property {string} accuracy
 * @property {number[]} values By stack.
 * @property {number} [complete] The share of it on complete stacks, from 0 to 1.
 * @property {boolean} [sumsPeaks] Its total adds up peaks that came at different moments.
 * @property {number} [largestPeak] The largest of those.
 * @property {number[]} [before] In a diff, the old profile's values.
 * @property {{total: number, functions: RowNoise[], objects: RowNoise[]}} [noise] In a diff.
 *
 * @typedef {object} Source
 * @property {string} command
 * @property {number} startNs
 * @property {number} durationNs
 * @property {string} event
 * @property {number} freq
 * @property {string} heap
 * @property {string[]} [facts] Lines on RSS and on waits. The baseline has none.
 * @property {{text: string, metrics: string[]}[]} warnings
 *
 * @typedef {object} Snapshot
 * @property {number} time
 * @property {number} useful
 * @property {number} extra
 * @property {number} stack
 * @property {boolean} peak
 * @property {[number, number][]} holders The functions that hold most, with their bytes.
 *
 * @typedef {{time: number, bytes: number}} RssReading Its time is in milliseconds.
 * @typedef {{process: string, inBytes: boolean, snapshots: Snapshot[], rss: RssReading[]}} Timeline
 *
 * @typedef {object} PageData
 * @property {Source} source
 * @property {Source | null} baseline The old side of a diff.
 * @property {string} program The main executable's base name.
 * @property {Row[]} functions
 * @property {number[]} stacks For each: how many frames it shares with the one before, how many
 *     follow, and those, as indexes of functions. Roots come first.
 * @property {Metric[]} metrics
 * @property {string} metric The one to open at.
 * @property {Timeline[]} timelines
 * @property {number} timelineCount With those left out.
 *
 * @typedef {object} Amount
 * @property {number} now
 * @property {number} before 0 outside a diff.
 * @property {number} noise How far chance alone could part the two.
 */

/** @type {PageData} */
const data = JSON.parse(document.getElementById('data')?.textContent ?? '');
const isDiff = data.baseline !== null;

const state = {
  metric: data.metrics.find((metric) => metric.name === data.metric) ?? data.metrics[0],
  inverted: false,
  /** @type {number[]} The functions from the flame graph's root to the frame that fills it. */
  zoom: [],
  /** @type {RegExp | null} */
  search: null,
  byObject: false,
  sort: {column: '', reversed: false},
  rowLimit: 100,
  /** The row whose callers and callees are shown; -1 for the first. */
  selected: -1,
  timeline: 0,
  /** -1 for the peak. */
  snapshot: -1,
};

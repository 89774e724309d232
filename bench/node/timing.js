'use strict';

const sleepCell = new Int32Array(new SharedArrayBuffer(4));
const WARM_UP_ROUNDS = 50;

const getMedian = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/**
 * Returns the median cost in nanoseconds of each subject's `code`, over interleaved bursts 2 ms apart.
 * Each loop is compiled from text, since a loop shared by several subjects would be optimised for none.
 */
async function measureCosts(subjects, { calls = 1000, rounds = 300 } = {}) {
  const AsyncFunction = (async () => {}).constructor;
  const bursts = subjects.map(({ code }, index) => {
    const body = `let last; for (let i = 0; i < ${calls}; i++) last = ${code}; return last; // ${index}`;
    return new (code.startsWith('await') ? AsyncFunction : Function)('receiver', body);
  });
  const samples = subjects.map(() => []);
  for (let round = -Math.min(WARM_UP_ROUNDS, rounds); round < rounds; round++) {
    for (const [index, burst] of bursts.entries()) {
      Atomics.wait(sleepCell, 0, 0, 2);
      const start = performance.now();
      let last = burst(subjects[index].receiver);
      if (last instanceof Promise) last = await last;
      const elapsedMs = performance.now() - start;
      if (last === undefined) throw new Error(`${subjects[index].code} returned undefined`);
      if (round >= 0) samples[index].push((elapsedMs * 1e6) / calls);
    }
  }
  return samples.map(getMedian);
}

/** Returns the sorted latencies in nanoseconds of single calls, at 100,000 calls a second for three seconds. */
function measureLatencies(generator) {
  const samples = new Float64Array(300_000);
  generator.next();
  const begin = performance.now();
  for (let i = 0; i < samples.length; i++) {
    let start;
    do start = performance.now();
    while (start < begin + i / 100);
    generator.next();
    samples[i] = (performance.now() - start) * 1e6;
  }
  return samples.sort();
}

module.exports = { measureCosts, measureLatencies, getMedian };

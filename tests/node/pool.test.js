'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const { Pool, Sequence, Snowflake } = require('rimeid');
const native = require('../../node/lib/rimeid.node');
const { assertDistinct, assertIncreasing, runInChildProcess, expectError, createArray } = require('./support.js');

for (const [name, open] of [
  ['Snowflake', () => Snowflake.open({ worker: 7 })],
  ['Sequence', () => Sequence.open('orders', { start: 1 })],
]) {
  test(`a pool of a ${name} increases across every kind of call`, async () => {
    const pool = await Pool.open(open());
    const ids = [];
    for (let round = 0; round < 20; round++) {
      ids.push(...createArray(1000, () => pool.next()), ...pool.nextMany(3), BigInt(pool.nextString()), await pool.nextAsync());
      ids.push(...pool.fill(new BigInt64Array(round * 300)), ...(await Promise.all(createArray(100, () => pool.nextAsync()))));
    }
    assertIncreasing(ids);
    assert.deepEqual([pool.stats().healthy, pool.stats().maxAgeMs], [true, 1000]);
  });

  test(`pools and their ${name} never repeat`, async () => {
    const source = await open();
    const generators = [source, new Pool(source), new Pool(source, { maxAge: '20ms' })];
    assertDistinct(createArray(300_000, (_, i) => generators[i % 3].next()));
  });
}

test('a call inside a block does not enter native code', (t) => {
  const pool = new Pool(new Sequence('orders', { start: 1, step: 1_000_000 }));
  const refill = t.mock.method(native, 'refillCursor');
  assert.deepEqual(createArray(100_000, () => pool.nextNumber()), createArray(100_000, (_, i) => i + 1));
  assert.ok(refill.mock.callCount() > 0 && refill.mock.callCount() < 1000, `${refill.mock.callCount()} refills`);
});

test('a pool respects the stride and the end of a sequence', () => {
  const max = 2n ** 63n - 1n;
  const pool = new Pool(new Sequence('odd', { start: max - 2000n, stride: 2, offset: 1, max: max - 2n, step: 100 }));
  assert.deepEqual(createArray(900, () => pool.next()), createArray(900, (_, i) => max - 2000n + 2n * BigInt(i)));
  assert.throws(() => createArray(200, () => pool.next()), expectError('Exhausted'));
});

test('a pool refuses a bad source or option', () => {
  const source = new Snowflake({ worker: 7 });
  for (const invalid of [undefined, {}, new Pool(source)]) assert.throws(() => new Pool(invalid), expectError('InvalidOption', /pool/i));
  assert.throws(() => new Pool(source, { maxAge: 'long' }), expectError('InvalidOption', /max_?age/i));
  assert.throws(() => new Pool(source).nextNumber(), expectError('InvalidOption', /53 bits/));
});

test('after an idle period, an ID is fresh', async () => {
  const source = new Snowflake({ worker: 7 });
  const pool = new Pool(source, { maxAge: '400ms' });
  createArray(50_000, () => pool.next());
  // Short sleeps give the expiry timer time to run even if the machine stalls during one of them.
  for (let i = 0; i < 10; i++) await sleep(100);
  const before = Date.now();
  const { unixMs } = source.layout.decode(pool.next());
  assert.ok(before - 400 <= unixMs && unixMs <= Date.now(), `${before - unixMs} ms old`);
});

test('an optimised loop that blocks the event loop sees blocks expire', () => {
  const measureAge = () => runInChildProcess(({ Pool, Snowflake }) => {
    const source = new Snowflake({ worker: 7, width: 64 });
    const pool = new Pool(source, { maxAge: '400ms' });
    // The loop calls nothing but the pool, so a compiler could hoist the read of the generation out of it.
    function takeIds(ids, spinCount) {
      let work = 0;
      for (let i = 0; i < ids.length; i++) {
        ids[i] = pool.next();
        for (let spin = 0; spin < spinCount; spin++) work = (Math.imul(work, 31) + spin) | 0;
      }
      return work;
    }
    const burst = new BigInt64Array(10_000);
    for (let round = 0; round < 300; round++) takeIds(burst, 3);
    // Each pass takes too few IDs to exhaust a block; passes slow down until one lasts over a second.
    const ids = new BigInt64Array(100);
    for (let spinCount = 1 << 20; ; spinCount *= 2) {
      for (let round = 0; round < 20; round++) takeIds(burst, 0);
      const start = Date.now();
      takeIds(ids, spinCount);
      const spanMs = Date.now() - start;
      if (spanMs > 1200) return { oldestMs: Date.now() - source.layout.decode(ids.at(-1)).unixMs, spanMs };
    }
  });
  // The bound allows for the work after the last call. A machine stall can spoil one measurement,
  // but a hoisted read exceeds the bound in both.
  const isFresh = ({ oldestMs, spanMs }) => oldestMs <= 400 + spanMs / 4;
  const first = measureAge();
  assert.ok(isFresh(first) || isFresh(measureAge()), JSON.stringify(first));
});

test('a burst of a million is never ahead of the clock', () => {
  const source = new Snowflake({ worker: 7 });
  const pool = new Pool(source);
  for (let round = 0; round < 1000; round++) {
    for (let i = 0; i < 999; i++) pool.next();
    assert.ok(source.layout.decode(pool.next()).unixMs <= Date.now());
  }
});

'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { setTimeout: sleep } = require('node:timers/promises');
const { Layout, Snowflake, configure } = require('rimeid');
const { assertDistinct, assertIncreasing, runInChildProcess, expectError, createArray } = require('./support.js');

test('an ID holds the worker and the time of the call', () => {
  const generator = new Snowflake({ worker: 7 });
  generator.next();
  const [before, id, after] = [Date.now(), generator.next(), Date.now()];
  const { unixMs, worker } = generator.layout.decode(id);
  assert.equal(typeof id, 'bigint');
  assert.equal(worker, 7);
  assert.ok(before <= unixMs && unixMs <= after, `${before} ${unixMs} ${after}`);
});

test('IDs increase across every kind of call', async () => {
  const generator = await Snowflake.open({ worker: 7 });
  const ids = [];
  for (let round = 0; round < 10; round++) {
    const [iterated] = generator;
    ids.push(iterated, generator.next(), BigInt(generator.nextString()), await generator.nextAsync());
    ids.push(...generator.nextMany(1), ...generator.nextMany(9000), ...generator.fill(new BigInt64Array(10)));
    ids.push(...generator.fill(new BigUint64Array(10)), ...createArray(5000, () => generator.next()));
  }
  assert.equal(ids.length, 140_250);
  assertIncreasing(ids);
});

test('fill writes only the view that it is given', () => {
  const generator = new Snowflake({ worker: 7 });
  for (const ids of [new BigInt64Array(5), new BigUint64Array(new SharedArrayBuffer(40))]) {
    generator.fill(ids.subarray(1, 4));
    assert.deepEqual(Array.from(ids, (id) => id > 0n), [false, true, true, true, false]);
  }
  assert.equal(generator.fill(new BigInt64Array(0)).length, 0);
  for (const invalid of [[0n], new Float64Array(1), Buffer.alloc(8), 3, undefined]) {
    assert.throws(() => generator.fill(invalid), expectError('InvalidOption', /BigInt64Array/));
  }
});

test('out-of-range counts are refused', () => {
  const generator = new Snowflake({ worker: 7 });
  assert.deepEqual(generator.nextMany(0), []);
  for (const count of [1e12, 10_000_001, -1, 1.5, NaN, Infinity, '3', undefined]) {
    assert.throws(() => generator.nextMany(count), expectError('InvalidOption', /count .* 10000000/));
  }
});

test('nextNumber needs a layout that fits a number', () => {
  assert.throws(() => new Snowflake({ worker: 7 }).nextNumber(), expectError('InvalidOption', /53 bits.*'js'/));
  const generator = new Snowflake({ worker: 7, layout: 'js', namespace: 'small' });
  const ids = createArray(1000, () => generator.nextNumber());
  assert.ok(ids.every((id) => Number.isSafeInteger(id) && generator.layout.decode(id).worker === 7));
  assertIncreasing(ids);
});

test('pending nextAsync calls are served in order, over many ticks', async () => {
  const generator = new Snowflake({ worker: 7, layout: 'js' });
  assertIncreasing(await Promise.all(createArray(20_000, () => generator.nextAsync())));
});

test('options take numbers, bigints, text, layouts and URLs', () => {
  const layout = new Layout('time=39,sequence=8,worker=16,tick=10ms,epoch=2020-09-01');
  const coordinator = new URL(process.env.RIMEID_STORE);
  const generator = new Snowflake({ coordinator, workerRange: ' 40-41 ', width: 2n, layout, lease: '1m', worker: undefined, above: null });
  assert.equal(String(generator.layout), String(layout));
  const stats = generator.stats();
  assert.deepEqual([stats.worker, stats.width, stats.healthy, stats.lastError], [40, 2, true, null]);
  assert.ok(stats.leaseRemainingMs > 0 && stats.leaseRemainingMs <= 61_000);
});

test('a bad option is named', async () => {
  const cases = [
    [{ wroker: 7 }, /wroker/],
    [{ worker: 1024 }, /worker.*1023/],
    [{ worker: 1.5 }, /worker/],
    [{ worker: true }, /worker/],
    [{ worker: 7, maxRollback: 'soon' }, /max_?rollback.*soon/i],
    [{ worker: 7, namespace: {} }, /namespace/],
    [{ worker: 7, above: 2 ** 60 }, /above.*digits were lost/],
    [{ worker: 7, layout: 'time=42,worker=11,sequence=12' }, /layout/],
    [{ worker: 7, layout: 'time=41,worker=10,sequence=12,epoch=2999-01-01' }, /epoch/],
    [7, /options/],
    [null, /options/],
  ];
  for (const [options, message] of cases) {
    assert.throws(() => new Snowflake(options), expectError('InvalidOption', message));
    await assert.rejects(Snowflake.open(options), expectError('InvalidOption', message));
  }
  assert.throws(() => configure({ worker: -1 }), expectError('InvalidOption', /worker/));
  assert.throws(() => new Snowflake('zk://me:hunter2@127.0.0.1'), (error) => !error.message.includes('hunter2'));
});

test('a worker is never guessed', () => {
  assert.throws(() => new Snowflake(), expectError('WorkerRequired', /RIMEID_WORKER/));
  process.env.RIMEID_WORKER = '';
  assert.throws(() => new Snowflake(), expectError('WorkerRequired', /RIMEID_COORDINATOR/));
  for (const text of ['abc', '-1', '1024', '1.5']) {
    process.env.RIMEID_WORKER = text;
    assert.throws(() => new Snowflake(), expectError('InvalidOption', /RIMEID_WORKER.*1023/));
  }
  for (const text of [' 7 ', '07']) {
    process.env.RIMEID_WORKER = text;
    assert.equal(new Snowflake().stats().worker, 7);
  }
  assert.equal(new Snowflake({ worker: 8 }).stats().worker, 8);
});

test('a layout that has run out gives no ID', () => {
  const options = { worker: 1, layout: 'time=30,worker=10,sequence=12,epoch=2020-01-01' };
  assert.throws(() => new Snowflake(options).next(), ({ code }) => ['Exhausted', 'InvalidOption'].includes(code));
});

test('release frees the worker for another host', async () => {
  const sharedOptions = { coordinator: process.env.RIMEID_STORE, worker: 3 };
  const other = { ...sharedOptions, stateDir: `${process.env.RIMEID_STATE_DIR}2`, runtimeDir: `${process.env.RIMEID_RUNTIME_DIR}2` };
  const generator = new Snowflake(sharedOptions);
  const id = generator.next();
  await assert.rejects(Snowflake.open(other), { name: 'RimeIdError', code: 'WorkerInUse', kind: 'WorkerInUse', retryable: true });
  generator.release();
  await sleep(50);
  assertIncreasing([id, new Snowflake(other).next()]);
});

test('the default generator follows the environment, then configure', () => {
  const workers = runInChildProcess(
    async ({ nextId, nextIdString, nextIdAsync, configure, ...rimeid }) => {
      const ids = [await nextIdAsync(), nextId(), nextIdString(), rimeid.defaultGenerator().next()];
      configure({ worker: 9 });
      ids.push(nextId(), nextIdString(), await nextIdAsync(), rimeid.default().next());
      return ids.map((id) => new rimeid.Layout().decode(id).worker);
    },
    { env: { RIMEID_WORKER: '5' } },
  );
  assert.deepEqual(workers, [5, 5, 5, 5, 9, 9, 9, 9]);
});

test('the default generator without a worker fails, and works once configured', () => {
  const results = runInChildProcess(async ({ nextId, nextIdAsync, configure }) => {
    const { code, retryable } = await nextIdAsync().catch((error) => error);
    configure({ worker: 1 });
    return [code, retryable, typeof nextId()];
  });
  assert.deepEqual(results, ['WorkerRequired', false, 'bigint']);
});

test('getStats reports a configuration error, and becomes healthy without a call for an ID', () => {
  const [unconfigured, configured] = runInChildProcess(async ({ configure, getStats }) => {
    const first = getStats();
    configure({ coordinator: process.env.RIMEID_STORE, worker: 3 });
    while (!getStats().healthy) await require('node:timers/promises').setTimeout(5);
    return [first, getStats()];
  });
  assert.equal(unconfigured.healthy, false);
  assert.match(unconfigured.lastError, /^WorkerRequired/);
  assert.deepEqual(Object.keys(unconfigured), Object.keys(configured));
  assert.deepEqual([configured.worker, configured.lastError], [3, null]);
});

test('datacenter is the high bits of the worker field', () => {
  assert.equal(new Layout().decode(new Snowflake({ datacenter: 11, worker: 26 }).next()).worker, 11 * 32 + 26);
});

test('a generator for each call, and two live ones, never repeat', () => {
  const [a, b] = createArray(2, () => new Snowflake({ worker: 1 }));
  assertIncreasing(createArray(10_000, () => [new Snowflake({ worker: 1 }).next(), a.next(), b.next()]).flat());
});

test('generators of different workers use their own worker fields', () => {
  const generators = createArray(4, (_, worker) => new Snowflake({ worker }));
  const ids = createArray(40_000, (_, i) => generators[i % 4].next());
  assert.ok(ids.every((id, i) => generators[0].layout.decode(id).worker === i % 4));
  assertDistinct(ids);
});

test('shards are even when calls come in pairs, one pair a tick', () => {
  // Sixteen namespaces give sixteen independent first IDs in each tick.
  const generators = createArray(16, (_, i) => new Snowflake({ worker: 1, namespace: `n${i}` }));
  const shards = new Array(16).fill(0);
  for (let tick = 0; tick < 1000; tick++) {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    for (const generator of generators) shards[[generator.next(), generator.next()][0] % 16n]++;
  }
  assert.ok(shards.every((count) => Math.abs(count - 1000) < 200), String(shards));
});

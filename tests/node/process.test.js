'use strict';
// Module systems, worker threads, exit, panics, warnings and memory.

const assert = require('node:assert/strict');
const { once } = require('node:events');
const { test } = require('node:test');
const { Worker } = require('node:worker_threads');
const rimeid = require('rimeid');
const native = require('../../node/lib/rimeid.node');
const { assertDistinct, assertIncreasing, runInChildProcess, createArray } = require('./support.js');

test('require and import give the same objects', async () => {
  const { default: defaultExport, ...named } = await import('rimeid');
  const { default: alias, ...required } = rimeid;
  delete named['module.exports'];
  assert.equal(defaultExport, rimeid);
  assert.deepEqual(named, required);
  assert.equal(alias, rimeid.defaultGenerator);
  const [a, b] = [new named.Snowflake({ worker: 1 }), new rimeid.Snowflake({ worker: 1 })];
  assertIncreasing(createArray(10_000, () => [a.next(), b.next()]).flat());
});

test('the package can be evaluated twice over one native module, as test runners do', () => {
  const distinct = runInChildProcess((first) => {
    for (const name of Object.keys(require.cache)) if (name.endsWith('.js')) delete require.cache[name];
    const second = require('rimeid');
    const generators = [first, second].map(({ Snowflake }) => new Snowflake({ worker: 1 }));
    return first !== second && new Set(Array.from({ length: 10_000 }, (_, i) => generators[i % 2].next())).size;
  });
  assert.equal(distinct, 10_000);
});

test('options come from process.env where a test runner has replaced it with a copy', () => {
  const results = runInChildProcess(
    async ({ Layout, Sequence, Snowflake, getStats, nextIdAsync }) => {
      const getCode = (options) => Snowflake.open(options).catch((error) => error.code);
      const store = `${process.env.RIMEID_STORE}-override`;
      process.env = { ...process.env, RIMEID_STORE: store };
      delete process.env.RIMEID_WORKER;
      const unset = [await getCode(), getStats().healthy];
      process.env.RIMEID_WORKER_ID = '"9"';
      const workers = [new Snowflake().stats().worker, new Layout().decode(await nextIdAsync()).worker];
      process.env.RIMEID_MACHINE_ID = '1';
      return [unset, workers, await getCode(), new Sequence('orders', { start: 1 }).stats().store.endsWith('-override')];
    },
    { env: { RIMEID_WORKER: '5' } },
  );
  assert.deepEqual(results, [['WorkerRequired', false], [9, 9], 'InvalidOption', true]);
});

test("a worker thread reads its own process.env, and does not change the main thread's", async () => {
  process.env.RIMEID_WORKER = '5';
  const code = `
    process.env.RIMEID_WORKER = '9';
    const { Snowflake } = require(${JSON.stringify(require.resolve('rimeid'))});
    require('node:worker_threads').parentPort.postMessage(new Snowflake().stats().worker);`;
  assert.deepEqual(await once(new Worker(code, { eval: true }), 'message'), [9]);
  assert.equal(new rimeid.Snowflake().stats().worker, 5);
});

test('four worker threads on one worker ID never repeat', async () => {
  const code = `
    const { Pool, Snowflake } = require(${JSON.stringify(require.resolve('rimeid'))});
    const plain = new Snowflake({ worker: 1 });
    const generators = [plain, new Pool(plain)];
    const ids = BigInt64Array.from({ length: 200000 }, (_, i) => generators[i % 2].next());
    require('node:worker_threads').parentPort.postMessage(ids);`;
  const messages = await Promise.all(createArray(4, () => once(new Worker(code, { eval: true }), 'message')));
  assertDistinct(...messages.map(([ids]) => ids));
});

test('a hundred worker threads can be terminated in the middle of their calls', () => {
  const idCount = runInChildProcess(async ({ Snowflake }) => {
    const { once } = require('node:events');
    const { Worker } = require('node:worker_threads');
    const code = `
      const { Pool, Snowflake } = require('rimeid');
      const { parentPort, workerData } = require('node:worker_threads');
      const generator = new Snowflake({ worker: 1, layout: 'js' });
      const pool = new Pool(generator);
      for (let i = 0; i < 1000; i++) generator.nextAsync();
      Snowflake.open({ worker: 2, layout: 'js' });
      parentPort.postMessage(pool.next());
      while (workerData % 2) generator.next(), pool.next();`;
    const ids = new Set();
    const runWorkers = async () => {
      for (let workerData = 0; workerData < 50; workerData++) {
        const worker = new Worker(code, { eval: true, workerData });
        ids.add((await once(worker, 'message'))[0]);
        await worker.terminate();
      }
    };
    await Promise.all([runWorkers(), runWorkers()]);
    return ids.add(new Snowflake({ worker: 1, layout: 'js' }).next()).size;
  });
  assert.equal(idCount, 101);
});

test('a script that holds a lease, a pool and a sequence exits by itself', () => {
  const healthy = runInChildProcess(async ({ Pool, Sequence, Snowflake }) => {
    const generator = await Snowflake.open({ coordinator: process.env.RIMEID_STORE });
    globalThis.live = [generator, new Pool(generator), new Sequence('orders', { start: 1 })];
    for (const source of globalThis.live) await source.nextAsync();
    return generator.stats().healthy;
  });
  assert.equal(healthy, true);
});

test('a panic becomes an Internal error, and the module remains usable', async () => {
  const { RimeIdError, Snowflake } = require('../../build/node-test-hooks/index.js');
  const testHooks = require('../../build/node-test-hooks/rimeid.node');
  const isPanic = (error) => error instanceof RimeIdError && error.code === 'Internal' && /panicked/.test(error.message);
  assert.throws(() => testHooks.triggerPanic(), isPanic);
  await assert.rejects(testHooks.triggerPanicAsync(), isPanic);
  assert.ok(new Snowflake({ worker: 1 }).next() > 0n);
});

test('the shipped module has no test hooks', () => {
  assert.deepEqual(Object.keys(native).filter((name) => /panic|scopes|kinds/i.test(name)), []);
});

test("an error's stack names the caller", () => {
  const caller = () => new rimeid.Snowflake();
  assert.throws(caller, ({ stack }) => /^RimeIdError: [^]*at caller/.test(stack));
});

test("a layout's last year is reported through process.emitWarning", async () => {
  const warned = once(process, 'warning');
  new rimeid.Snowflake({ worker: 1, layout: `time=34,worker=10,sequence=12,epoch=${Date.now() - 1000}` }).next();
  const [warning] = await warned;
  assert.equal(warning.name, 'RimeIdWarning');
  assert.match(warning.message, /layout/);
});

test('a Snowflake for each ID adds no memory while the event loop is blocked', () => {
  const megabytes = runInChildProcess(
    ({ Snowflake }) => {
      const [before, after] = [0, 1].map(() => {
        for (let i = 0; i < 100_000; i++) new Snowflake({ worker: 1 }).next();
        globalThis.gc();
        return process.memoryUsage.rss() / 2 ** 20;
      });
      return after - before;
    },
    { flags: ['--expose-gc', '--max-semi-space-size=1'] },
  );
  assert.ok(megabytes < 8, `${megabytes} MB`);
});

test('memory and open files stay flat over 100,000 generators and a billion IDs', () => {
  const phases = runInChildProcess(
    async ({ Pool, Sequence, Snowflake }) => {
      const fs = require('node:fs');
      const { setTimeout: sleep } = require('node:timers/promises');
      const collectGarbage = async () => {
        globalThis.gc();
        await sleep(1);
      };
      // The first quarter is excluded, because the heap grows to its working size there.
      const measureGrowth = async (rounds, work) => {
        const samples = [];
        for (const count of [rounds / 3, rounds]) {
          for (let round = 0; round < count; round++) await work();
          await collectGarbage();
          samples.push([process.memoryUsage.rss() / 2 ** 20, fs.readdirSync('/proc/self/fd').length]);
        }
        return { megabytes: samples[1][0] - samples[0][0], files: samples[1][1] - samples[0][1] };
      };
      const generators = await measureGrowth(100, async () => {
        for (let i = 0; i < 1000; i++) new Pool(new Snowflake({ worker: 1 })).next();
        new Sequence('orders', { start: 1 }).next();
        await collectGarbage();
      });
      const wide = new Snowflake({ worker: 64, width: 64 });
      const ids = new BigInt64Array(1_000_000);
      return [generators, await measureGrowth(1000, () => wide.fill(ids))];
    },
    { flags: ['--expose-gc'] },
  );
  for (const { megabytes, files } of phases) assert.ok(megabytes < 8 && files <= 4, JSON.stringify(phases));
});

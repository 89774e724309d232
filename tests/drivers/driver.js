'use strict';
// The Node driver. __init__.py has the protocol.

const { once } = require('node:events');
const fs = require('node:fs');
const readline = require('node:readline');
const { Worker, isMainThread, workerData } = require('node:worker_threads');
const { OrderNumbers, Pool, RimeIdError, Sequence, Snowflake } = require('rimeid');

const CHUNK_SIZE = { next: 1024, fill: 65536 };
const generators = new Map();
// A worker thread shares no objects, so it creates its generators from the same requests.
const createRequests = [];

const toCamelCase = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

function parseOptions(pairs) {
  return Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/)).map(([name, value]) => [toCamelCase(name), value]));
}

const factories = {
  snowflake: (...pairs) => new Snowflake(parseOptions(pairs)),
  pool: (source, ...pairs) => new Pool(generators.get(source), parseOptions(pairs)),
  sequence: (tag, ...pairs) => new Sequence(tag, parseOptions(pairs)),
  orders: (tag, ...pairs) => new OrderNumbers(tag, parseOptions(pairs)),
};

function createGenerator([kind, name, ...args]) {
  generators.set(name, factories[kind](...args));
  createRequests.push([kind, name, ...args]);
}

function writeIds(name, method, count, path) {
  const generator = generators.get(name);
  const ids = new BigInt64Array(Math.min(Number(count), CHUNK_SIZE[method]));
  const file = fs.openSync(path, 'a');
  let filledCount = 0;
  try {
    for (let remainingCount = Number(count); remainingCount > 0; remainingCount -= ids.length) {
      const size = Math.min(remainingCount, ids.length);
      if (method === 'fill') filledCount = generator.fill(ids.subarray(0, size)).length;
      for (; filledCount < size; filledCount++) ids[filledCount] = BigInt(generator.next());
      fs.writeSync(file, ids.subarray(0, filledCount));
      filledCount = 0;
    }
  } finally {
    fs.writeSync(file, ids.subarray(0, filledCount));
    fs.closeSync(file);
  }
}

async function runThreads(count, path, ...names) {
  const startWorker = (name, index) => new Worker(__filename, { workerData: { createRequests, job: [name, 'next', count, `${path}.${index}`] } });
  await Promise.all(names.map((name, index) => once(startWorker(name, index), 'exit')));
}

const handlers = {
  next: (...names) => names.map((name) => generators.get(name).next()),
  stat: (name, key) => [generators.get(name).stats()[toCamelCase(key)]],
  release: (name) => generators.get(name).release(),
  take: writeIds,
  threads: runThreads,
};

async function serveRequests() {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [command, ...args] = line.split('\t');
    let reply;
    try {
      reply = ['ok', ...((command in factories ? createGenerator([command, ...args]) : await handlers[command](...args)) ?? [])];
    } catch (error) {
      if (!(error instanceof RimeIdError)) throw error;
      reply = ['error', error.code, error.message];
    }
    console.log(reply.join('\t'));
  }
}

if (isMainThread) {
  serveRequests();
} else {
  workerData.createRequests.forEach(createGenerator);
  writeIds(...workerData.job);
}

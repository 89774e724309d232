'use strict';
// Writes build/bench/node.jsonl. Arguments choose parts: ratios, times, sustained.

const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const { libraries, peers, rimeid, withVersion } = require('./libraries.js');
const { measureThroughput } = require('./sustained.js');
const { measureCosts, measureLatencies, getMedian } = require('./timing.js');

const { Layout, OrderNumbers, Pool, Sequence, Sequences, Snowflake } = rimeid;
const root = path.join(__dirname, '../..');
const output = path.join(root, 'build/bench/node.jsonl');

function reportResult(kind, row) {
  const line = JSON.stringify({ kind, language: 'Node', ...row }, (_, value) => (typeof value === 'number' ? +value.toFixed(1) : value));
  console.log(line);
  fs.appendFileSync(output, `${line}\n`);
}

/** Times `subject` and `peerSubjects`. `targetRatio` applies to `targetPeer`, or else to the fastest peer. */
async function compareWithPeers(call, targetRatio, subject, peerSubjects, targetPeer) {
  const [ns, ...peerCosts] = await measureCosts([subject, ...peerSubjects]);
  targetPeer ??= peerSubjects[peerCosts.indexOf(Math.min(...peerCosts))].peer;
  peerSubjects.forEach(({ peer }, i) => reportResult('ratio', { call, ns, peer, peer_ns: peerCosts[i], target: peer === targetPeer ? targetRatio : null }));
}

async function measureRatios() {
  const createSubjects = (code) => Object.entries(peers).map(([peer, library]) => ({ peer, receiver: library.create(), code: code(library) }));
  const createNextSubjects = () => createSubjects(({ call }) => call);
  const receiver = new Snowflake({ worker: 7 });
  await compareWithPeers('next', 2.7, { receiver, code: 'receiver.next()' }, createNextSubjects());
  await compareWithPeers('nextId', null, { receiver: rimeid, code: 'receiver.nextId()' }, createNextSubjects().slice(0, 1));
  await compareWithPeers('nextString', 2, { receiver, code: 'receiver.nextString()' }, createSubjects(({ bigint }) => `${bigint}.toString()`));
  await compareWithPeers('Pool.next', 10, { receiver: new Pool(receiver), code: 'receiver.next()' }, createNextSubjects(), withVersion('flake-idgen'));

  const [idleNs, ...peerCosts] = await measureCosts([{ receiver, code: 'receiver.next()' }, ...createNextSubjects()], { calls: 1 });
  const best = Math.min(...peerCosts);
  reportResult('ratio', { call: 'a lone next after a pause', ns: idleNs, peer: createNextSubjects()[peerCosts.indexOf(best)].peer, peer_ns: best, target: null });

  const uuid = require('uuid');
  const napi = { peer: withVersion('@napi-rs/uuid'), receiver: require('@napi-rs/uuid'), code: 'receiver.v4()' };
  const builtIn = { peer: 'crypto.randomUUID', receiver: require('node:crypto'), code: 'receiver.randomUUID()' };
  await compareWithPeers('uuid4', 1, { receiver: rimeid, code: 'receiver.uuid4()' }, [napi, builtIn], napi.peer);
  const uuidV7 = { peer: withVersion('uuid'), receiver: uuid, code: 'receiver.v7()' };
  const builtInV7 = { ...builtIn, peer: 'crypto.randomUUIDv7', code: 'receiver.randomUUIDv7()' };
  await compareWithPeers('uuid7', 15, { receiver: rimeid, code: 'receiver.uuid7()' }, [uuidV7, builtInV7], uuidV7.peer);
}

async function measureTimes() {
  const timeCalls = async (rows, options, idsPerCall = 1) => {
    const measured = await measureCosts(rows.map(([, receiver, code]) => ({ receiver, code })), { rounds: 100, ...options });
    rows.forEach(([call], i) => reportResult('time', { call, ns: measured[i] / idsPerCall }));
  };
  const plain = new Snowflake({ worker: 7 });
  const wide = new Snowflake({ worker: 64, width: 64 });
  const sequence = new Sequence('bench', { start: 1 });
  const layout = new Layout();
  const id = plain.next();
  await timeCalls([
    ['nextAsync', plain, 'await receiver.nextAsync()'],
    ['nextMany(1)', plain, 'receiver.nextMany(1)'],
    ['Pool.nextString', new Pool(plain), 'receiver.nextString()'],
    ['Sequence.next, file store', sequence, 'receiver.next()'],
    ['Sequence.nextNumber, file store', sequence, 'receiver.nextNumber()'],
    ['Sequences.next, file store', new Sequences(), 'receiver.next("bench")'],
    ['Pool.next of a Sequence, file store', new Pool(sequence), 'receiver.next()'],
    ['Layout.decode', layout, `receiver.decode(${id}n)`],
    ['Layout.decode of text', layout, `receiver.decode("${id}")`],
    ['Layout.compose', layout, `receiver.compose(${Date.now()}, 7, i)`],
    ['toText', rimeid, `receiver.toText(${id}n)`],
    ['fromText', rimeid, `receiver.fromText("${rimeid.toText(id)}")`],
    ['objectId', rimeid, 'receiver.objectId()'],
  ]);
  await timeCalls([['new Snowflake', Snowflake, 'new receiver({ worker: 7 })'], ['stats', plain, 'receiver.stats()']], { calls: 100 });
  await timeCalls([['nextMany(10), per ID', plain, 'receiver.nextMany(10)']], { calls: 100 }, 10);
  await timeCalls([['nextMany(1000), per ID', plain, 'receiver.nextMany(1000)']], { calls: 1, rounds: 300 }, 1000);
  await timeCalls([['fill of 1000, per ID', [plain, new BigInt64Array(1000)], 'receiver[0].fill(receiver[1])']], { calls: 1, rounds: 300 }, 1000);
  const million = [
    ['nextMany(1000000), width=64, per ID', wide, 'receiver.nextMany(1e6)'],
    ['fill of 1000000, width=64, per ID', [wide, new BigInt64Array(1e6)], 'receiver[0].fill(receiver[1])'],
  ];
  await timeCalls(million, { calls: 1, rounds: 9 }, 1e6);
  const orders = new OrderNumbers('bench');
  await timeCalls([['OrderNumbers.next, file store', orders, 'receiver.next()'], ['OrderNumbers.nextAsync, file store', orders, 'await receiver.nextAsync()']], { calls: 10, rounds: 15 });

  const sorted = measureLatencies(plain);
  reportResult('time', { call: 'next at 100,000 a second, p99.99', ns: sorted[Math.floor(sorted.length * 0.9999)] });
  reportResult('time', { call: 'next at 100,000 a second, maximum', ns: sorted.at(-1) });

  const first = `const start = process.hrtime.bigint(); require(${JSON.stringify(root)}).nextId(); String(process.hrtime.bigint() - start)`;
  // Each process uses a new worker, so it finds no existing reservation.
  const start = (_, i) => Number(execFileSync(process.execPath, ['-p', first], { env: { ...process.env, RIMEID_WORKER: 200 + i } }));
  reportResult('time', { call: 'import and first ID', ns: getMedian(Array.from({ length: 11 }, start)) });
}

async function measureSustained() {
  for (const [processes, setup] of [[1, '1 process'], [4, '4 processes, one worker']]) {
    for (const library of Object.keys(libraries)) reportResult('sustained', { library, setup, ...(await measureThroughput(library, processes)) });
  }
}

async function main() {
  const directories = [os.tmpdir(), fs.existsSync('/dev/shm') ? '/dev/shm' : os.tmpdir()];
  const [state, runtime] = directories.map((directory) => fs.mkdtempSync(path.join(directory, 'rimeid-bench-')));
  process.on('exit', () => [state, runtime].forEach((directory) => fs.rmSync(directory, { recursive: true, maxRetries: 5 })));
  for (const name of Object.keys(process.env)) if (name.startsWith('RIMEID_')) delete process.env[name];
  const store = pathToFileURL(path.join(state, 'store')).href;
  Object.assign(process.env, { RIMEID_WORKER: 7, RIMEID_STATE_DIR: state, RIMEID_RUNTIME_DIR: runtime, RIMEID_STORE: store });
  fs.mkdirSync(path.dirname(output), { recursive: true });
  fs.writeFileSync(output, '');

  const parts = { ratios: measureRatios, times: measureTimes, sustained: measureSustained };
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts)) await parts[name]();
}

main();

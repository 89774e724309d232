'use strict';
// Generates IDs for one second, in one or more processes with the same worker, and counts duplicates.

const { fork } = require('node:child_process');
const { once } = require('node:events');
const { EPOCH_MS, libraries } = require('./libraries.js');

async function measureThroughput(library, processes) {
  const children = Array.from({ length: processes }, () => fork(__filename, [library], { serialization: 'advanced' }));
  const receiveReplies = () => Promise.all(children.map(async (child) => (await once(child, 'message'))[0]));
  await receiveReplies();
  const endMs = Date.now() + 1000;
  for (const child of children) child.send(endMs);
  const results = await receiveReplies();
  for (const child of children) child.disconnect();

  const ids = new BigUint64Array(new Uint8Array(Buffer.concat(results.map(({ bytes }) => bytes))).buffer).sort();
  let duplicates = 0;
  for (let i = 1; i < ids.length; i++) if (ids[i] === ids[i - 1]) duplicates++;
  return { per_second: ids.length, duplicates, lead_ms: Math.max(0, ...results.map(({ leadMs }) => leadMs)) };
}

function runChild(library) {
  const receiver = libraries[library].create();
  const next = new Function('receiver', `return ${libraries[library].bigint}`);
  const ids = new BigUint64Array(50_000_000);
  next(receiver);
  process.on('message', (endMs) => {
    let count = 0;
    while (Date.now() < endMs) {
      try {
        for (let i = 0; i < 256; i++, count++) ids[count] = next(receiver);
      } catch (error) {
        // flake-idgen throws while its tick is full.
        if (!error.message.startsWith('Sequence exceeded')) throw error;
      }
    }
    const leadMs = Number(ids[count - 1] >> 22n) + EPOCH_MS - Date.now();
    process.send({ bytes: new Uint8Array(ids.buffer, 0, count * 8), leadMs });
  });
  process.send('ready');
}

if (require.main === module) runChild(process.argv[2]);
module.exports = { measureThroughput };

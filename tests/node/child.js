'use strict';
// The other end of `NodeChild` in test_hosts.py: reads code and writes its result, one JSON line each.

const readline = require('node:readline');
const vm = require('node:vm');

Object.assign(globalThis, { require, rimeid: require('rimeid') });
const serializeBigInt = (_, value) => (typeof value === 'bigint' ? String(value) : value);

async function main() {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    try {
      console.log(JSON.stringify({ value: (await vm.runInThisContext(JSON.parse(line))) ?? null }, serializeBigInt));
    } catch (error) {
      console.log(JSON.stringify({ kind: error.code ?? error.name, message: error.message }));
    }
  }
}

main();

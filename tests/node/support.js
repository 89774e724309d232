'use strict';
// Loading this module gives each test its own state directory, runtime directory and file store.

const assert = require('node:assert/strict');
const { spawnSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { beforeEach } = require('node:test');
const { pathToFileURL } = require('node:url');
const { RimeIdError } = require('rimeid');

const root = fs.mkdtempSync(path.join(os.tmpdir(), 'rimeid-node-'));
process.on('exit', () => fs.rmSync(root, { recursive: true, force: true, maxRetries: 5 }));

beforeEach(() => {
  const host = fs.mkdtempSync(path.join(root, 'host-'));
  for (const name of Object.keys(process.env)) if (name.startsWith('RIMEID_')) delete process.env[name];
  process.env.RIMEID_STATE_DIR = path.join(host, 'state');
  process.env.RIMEID_RUNTIME_DIR = path.join(host, 'runtime');
  process.env.RIMEID_STORE = pathToFileURL(path.join(host, 'store')).href;
});

/** Returns a validator for `assert.throws` and `assert.rejects`. */
const expectError = (code, message = /./) => (error) => {
  assert.ok(error instanceof RimeIdError, error);
  assert.equal(error.code, code, error.message);
  assert.match(error.message, message);
  return true;
};

function assertIncreasing(ids) {
  assert.ok(ids.length > 1);
  for (let i = 1; i < ids.length; i++) if (ids[i - 1] >= ids[i]) assert.fail(`${ids[i]} follows ${ids[i - 1]} at ${i}`);
}

function assertDistinct(...lists) {
  assertIncreasing(BigInt64Array.from(lists.flatMap((ids) => Array.from(ids))).sort());
}

const createArray = (count, generate) => Array.from({ length: count }, generate);

/** Runs a function, which cannot use outer variables, in a new process that must exit by itself with status 0. */
function runInChildProcess(body, { env = {}, flags = [] } = {}) {
  const code = `Promise.resolve((${body})(require('rimeid'))).then((value) => console.log(JSON.stringify(value ?? null)))`;
  const options = { cwd: __dirname, env: { ...process.env, ...env }, encoding: 'utf8', timeout: 200_000 };
  const child = spawnSync(process.execPath, [...flags, '-e', code], options);
  assert.equal(child.status, 0, `${child.signal} ${child.stderr}`);
  return JSON.parse(child.stdout);
}

module.exports = { expectError, assertIncreasing, assertDistinct, createArray, runInChildProcess };

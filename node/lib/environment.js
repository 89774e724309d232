'use strict';
// Under Jest, Vitest and Bun, and in a worker thread, `process.env` is a copy of the process's environment.

const native = require('./load.js');

/** @type {WeakMap<object, boolean>} */
const isCopyByObject = new WeakMap();

/** Returns whether a write to `env` is invisible to native code. @param {NodeJS.ProcessEnv} env */
function detectCopy(env) {
  const name = `_RIMEID_PROBE_${require('node:worker_threads').threadId}`;
  Reflect.set(env, name, '1');
  const isCopy = !native.hasVariable(name);
  Reflect.deleteProperty(env, name);
  return isCopy;
}

/**
 * Returns the `RIMEID_*` variables of `process.env`, or `null` if the core can read them itself, which is faster.
 * @returns {[string, string][] | null}
 */
function readEnvironment() {
  const { env } = process;
  if (!isCopyByObject.has(env)) isCopyByObject.set(env, detectCopy(env));
  if (!isCopyByObject.get(env)) return null;
  return Object.keys(env).filter((name) => /^RIMEID_/i.test(name)).map((name) => [name, String(env[name] ?? '')]);
}

exports.readEnvironment = readEnvironment;

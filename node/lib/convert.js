'use strict';
// Conversion of options for the core, and of its stats for JavaScript.

const { RimeIdError, createArgumentError } = require('./errors.js');
const { Layout } = require('./formats.js');
const { native, Handle } = require('./native.js');

/** @param {string} name @param {unknown} value @returns {string} */
function formatOption(name, value) {
  if (typeof value === 'number' && value > Number.MAX_SAFE_INTEGER) {
    const remedy = 'pass a bigint or a string';
    throw new RimeIdError('InvalidOption', `${name}=${value} is too large for a number to hold exactly, so digits were lost; ${remedy}`);
  }
  if (['string', 'number', 'bigint'].includes(typeof value) || value instanceof Layout || value instanceof URL) return String(value);
  throw createArgumentError(`the option ${name}`, 'text or a number', value);
}

/**
 * Returns `options` as names and text values. An option that is `undefined` or `null` is omitted.
 * @param {object} [options] @returns {[string, string][]}
 */
function toOptionPairs(options = {}) {
  if (Object.prototype.toString.call(options) !== '[object Object]') throw createArgumentError('options', 'an object', options);
  return Object.entries(options)
    .filter(([, value]) => value !== undefined && value !== null)
    .map(([name, value]) => [name, formatOption(name, value)]);
}

/** @param {string} name */
function checkName(name) {
  if (typeof name !== 'string') throw createArgumentError('a name', 'a string', name);
  return name;
}

/**
 * Handles are freed only between event loop iterations, so a loop that creates a Snowflake for each ID reuses this one.
 * @type {WeakRef<Handle> | undefined}
 */
let lastHandle;

/**
 * Creates a native generator. `open` passes an existing `Handle` to the constructor as `options`.
 * @param {import('./rimeid.node').Kind} kind @param {string} name @param {object} [options]
 */
function createHandle(kind, name, options) {
  if (options instanceof Handle) return options;
  const cached = lastHandle?.deref();
  const index = native.createGenerator(kind, checkName(name), toOptionPairs(options), cached?.index);
  if (index === cached?.index) return cached;
  const handle = new Handle(index);
  lastHandle = new WeakRef(handle);
  return handle;
}

/** @param {import('./rimeid.node').Kind} kind @param {string} name @param {object} [options] */
async function createHandleAsync(kind, name, options) {
  return new Handle(await native.createGeneratorAsync(kind, checkName(name), toOptionPairs(options)));
}

/** @type {Record<string, string>} */
const camelCaseNames = {};

/** @template Stats @param {Handle} handle @returns {Stats} */
function readStats(handle) {
  const stats = JSON.parse(native.getStats(handle.index));
  /** @type {Record<string, unknown>} */
  const renamed = {};
  for (const name of Object.keys(stats)) {
    renamed[(camelCaseNames[name] ??= name.replace(/_(.)/g, (_, letter) => letter.toUpperCase()))] = stats[name];
  }
  return /** @type {Stats} */ (renamed);
}

exports.toOptionPairs = toOptionPairs;
exports.checkName = checkName;
exports.createHandle = createHandle;
exports.createHandleAsync = createHandleAsync;
exports.readStats = readStats;

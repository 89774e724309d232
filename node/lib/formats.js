'use strict';
// Layouts and text forms.

const { isDate } = require('node:util').types;
const { RimeIdError, createArgumentError } = require('./errors.js');
const { native, idRegister, resultRegisters, handleRegister, Handle } = require('./native.js');

const { decode: decodeRegister, toText: registerToText } = native;

/** @typedef {import('./index.js').IdLike} IdLike */
/** @typedef {import('./index.js').TimeLike} TimeLike */

/** @param {IdLike} id @returns {bigint} */
function toExactId(id) {
  if (typeof id === 'bigint' && BigInt.asUintN(64, id) === id) return id;
  if (typeof id === 'number' && id > Number.MAX_SAFE_INTEGER) {
    const remedy = 'cacheSequence IDs as bigints or strings';
    throw new RimeIdError('InvalidId', `${id} is too large for a number to hold exactly, so digits were lost; ${remedy}`);
  }
  if (typeof id !== 'string' && typeof id !== 'number' && typeof id !== 'bigint') {
    throw createArgumentError('an ID', 'a bigint, decimal text or a safe integer', id, 'InvalidId');
  }
  return native.parseId(String(id));
}

/** @param {string} parameter @param {TimeLike} time @returns {number} */
function toUnixMs(parameter, time) {
  if (typeof time === 'string') return native.parseTime(time);
  const ms = isDate(time) ? time.getTime() : time;
  if (!Number.isFinite(ms)) throw createArgumentError(parameter, 'a Date, Unix milliseconds, a UTC date or an RFC 3339 time', time);
  return Math.floor(ms);
}

/** @param {string} parameter @param {number} value */
function checkField(parameter, value) {
  if (!Number.isSafeInteger(value) || value < 0) throw createArgumentError(parameter, 'a whole number of 0 or more', value);
  return value;
}

class Layout {
  #handle;
  #text;

  /** @param {string} [description] */
  constructor(description = 'default') {
    if (typeof description !== 'string') throw createArgumentError('a layout', "a preset's name or a description", description);
    this.#handle = new Handle(native.createLayout(description));
    const [text, epochMs, endsAtMs, tickMs, timeBits, workerBits, sequenceBits, maxId] = native.describeLayout(this.#handle.index);
    this.#text = text;
    this.epoch = new Date(epochMs);
    this.endsAt = new Date(endsAtMs);
    this.tickMs = tickMs;
    this.timeBits = timeBits;
    this.workerBits = workerBits;
    this.sequenceBits = sequenceBits;
    this.maxId = maxId;
  }

  /** @param {IdLike} id */
  decode(id) {
    idRegister[0] = toExactId(id);
    handleRegister[0] = this.#handle.index;
    decodeRegister();
    const ms = resultRegisters[0];
    return { time: new Date(ms), unixMs: ms, worker: resultRegisters[1], sequence: resultRegisters[2] };
  }

  /** @param {TimeLike} time @param {number} [worker] @param {number} [sequence] */
  compose(time, worker = 0, sequence = 0) {
    return native.composeId(this.#handle.index, toUnixMs('time', time), checkField('worker', worker), checkField('sequence', sequence));
  }

  /** @param {TimeLike} start @param {TimeLike} end */
  bounds(start, end) {
    return native.getBounds(this.#handle.index, toUnixMs('start', start), toUnixMs('end', end));
  }

  toString() {
    return this.#text;
  }

  toJSON() {
    return this.#text;
  }
}

/** @param {IdLike} id */
function toText(id) {
  idRegister[0] = toExactId(id);
  return registerToText();
}

/** @param {string} text */
function fromText(text) {
  if (typeof text !== 'string') throw createArgumentError('the text form of an ID', 'a string', text, 'InvalidId');
  return native.fromText(text);
}

exports.Layout = Layout;
exports.toText = toText;
exports.fromText = fromText;

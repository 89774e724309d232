'use strict';
// Sequences by tag, and order numbers.

const { checkName, createHandle, createHandleAsync, readStats } = require('./convert.js');
const { Sequence } = require('./generators.js');
const { native, Handle } = require('./native.js');
const { Queue } = require('./queue.js');

class Sequences {
  #handle;
  /** @type {Map<string, Sequence>} */
  #cache = new Map();
  /** @type {Map<string, Promise<Sequence>>} */
  #opening = new Map();

  /** @param {object} [options] */
  constructor(options) {
    this.#handle = createHandle('Sequences', '', options);
  }

  /** @param {object} [options] */
  static async open(options) {
    return new this(await createHandleAsync('Sequences', '', options));
  }

  /** @param {string} tag */
  get(tag) {
    return this.#cache.get(tag) ?? this.#cacheSequence(tag, native.openSequence(this.#handle.index, checkName(tag)));
  }

  /** @param {string} tag */
  async getAsync(tag) {
    return this.#cache.get(tag) ?? this.#opening.get(tag) ?? this.#open(tag);
  }

  /** @param {string} tag */
  next(tag) {
    return this.get(tag).next();
  }

  /** @param {string} tag */
  async nextAsync(tag) {
    return (this.#cache.get(tag) ?? (await this.getAsync(tag))).nextAsync();
  }

  /** @param {string} tag */
  #open(tag) {
    const opening = native
      .openSequenceAsync(this.#handle.index, checkName(tag))
      .then((index) => this.#cacheSequence(tag, index))
      .finally(() => this.#opening.delete(tag));
    this.#opening.set(tag, opening);
    return opening;
  }

  /** @param {string} tag @param {number} index */
  #cacheSequence(tag, index) {
    const sequence = new Sequence(tag, new Handle(index));
    this.#cache.set(tag, sequence);
    return sequence;
  }
}

class OrderNumbers {
  #handle;
  /** @type {Queue<string>} */
  #queue;

  /** @param {string} name @param {object} [options] */
  constructor(name, options) {
    const handle = createHandle('OrderNumbers', name, options);
    this.#handle = handle;
    this.#queue = new Queue(handle, () => native.tryNext(handle.index));
    this.name = name;
  }

  /** @param {string} name @param {object} [options] */
  static async open(name, options) {
    return new this(name, await createHandleAsync('OrderNumbers', name, options));
  }

  /** @returns {string} */
  next() {
    return native.next(this.#handle.index);
  }

  nextAsync() {
    return this.#queue.next();
  }

  /** @returns {import('./index.js').SequenceStats} */
  stats() {
    return readStats(this.#handle);
  }
}

exports.Sequences = Sequences;
exports.OrderNumbers = OrderNumbers;

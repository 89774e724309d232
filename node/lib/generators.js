'use strict';
// The generators of 64-bit IDs: Snowflake, Sequence, Pool and the default one.

const { isBigInt64Array, isBigUint64Array } = require('node:util').types;
const { toOptionPairs, createHandle, createHandleAsync, readStats } = require('./convert.js');
const { RimeIdError, createArgumentError } = require('./errors.js');
const { Layout } = require('./formats.js');
const { native, idRegister, handleRegister, Handle } = require('./native.js');
const { Queue } = require('./queue.js');

// A bigint takes 32 bytes of heap, and V8 aborts the process when the heap is full.
const MAX_ARRAY_LENGTH = 10_000_000;
const MAX_NUMBER = BigInt(Number.MAX_SAFE_INTEGER);
const scratch = new BigInt64Array(4096);

const { nextFast, nextFastString } = native;
const ID_READY = -1;

/**
 * The fast path. If it returns true, `idRegister` holds the generator's next ID.
 * @param {number} index
 */
const loadNextId = (index) => {
  handleRegister[0] = index;
  nextFast();
  return handleRegister[0] === ID_READY;
};

/** @param {number} index @returns {bigint} */
const next = (index) => (loadNextId(index) ? idRegister[0] : native.next(index));

/** @param {number} index @returns {bigint | null} */
const tryNext = (index) => (loadNextId(index) ? idRegister[0] : native.tryNext(index));

/** @param {number} index */
const nextString = (index) => {
  handleRegister[0] = index;
  return nextFastString() ?? String(native.next(index));
};

/** @type {(generator: Generator) => Handle} */
let getHandle;

// Protected methods: subclasses override them, and users cannot call them.
const TRY_NEXT = Symbol('tryNext');
const FILL = Symbol('fill');
const GET_LAYOUT = Symbol('layout');

class Generator {
  #handle;
  #index;
  #fitsNumber = false;
  /** @type {Queue<bigint> | undefined} */
  #queue;

  static {
    getHandle = (generator) => generator.#handle;
  }

  /** @param {Handle} handle */
  constructor(handle) {
    this.#handle = handle;
    this.#index = handle.index;
  }

  next() {
    return next(this.#index);
  }

  nextString() {
    return nextString(this.#index);
  }

  nextNumber() {
    if (!this.#fitsNumber) {
      const layout = this[GET_LAYOUT]();
      if (layout && layout.maxId > MAX_NUMBER) {
        const remedy = "use next() or nextString(), or layout: 'js'";
        throw new RimeIdError('InvalidOption', `IDs of the layout ${layout} do not fit the 53 bits of a number; ${remedy}`);
      }
      this.#fitsNumber = true;
    }
    const id = Number(this.next());
    if (id > Number.MAX_SAFE_INTEGER) {
      throw new RimeIdError('Exhausted', 'this sequence no longer fits the 53 bits of a number; use next() or nextString()');
    }
    return id;
  }

  nextAsync() {
    this.#queue ??= new Queue(this.#handle, () => this[TRY_NEXT]());
    return this.#queue.next();
  }

  /** @param {number} count */
  nextMany(count) {
    if (!Number.isInteger(count) || count < 0 || count > MAX_ARRAY_LENGTH) {
      throw createArgumentError('count', `a whole number from 0 to ${MAX_ARRAY_LENGTH} (fill takes more)`, count);
    }
    if (count === 1) return [this.next()];
    /** @type {bigint[]} */
    const ids = new Array(count);
    for (let offset = 0; offset < count; offset += scratch.length) {
      const size = Math.min(count - offset, scratch.length);
      this[FILL](scratch, 0, size);
      for (let i = 0; i < size; i++) ids[offset + i] = scratch[i];
    }
    return ids;
  }

  /** @template {BigInt64Array | BigUint64Array} T @param {T} ids @returns {T} */
  fill(ids) {
    if (isBigInt64Array(ids)) this[FILL](ids, 0, ids.length);
    else if (isBigUint64Array(ids)) this[FILL](new BigInt64Array(ids.buffer, ids.byteOffset, ids.length), 0, ids.length);
    else throw createArgumentError('ids', 'a BigInt64Array or a BigUint64Array', ids);
    return ids;
  }

  /** @template Stats @returns {Stats} */
  stats() {
    return readStats(this.#handle);
  }

  /** @returns {IterableIterator<bigint>} */
  *[Symbol.iterator]() {
    for (;;) yield this.next();
  }

  [TRY_NEXT]() {
    return tryNext(this.#index);
  }

  /** @param {BigInt64Array} ids @param {number} start @param {number} end */
  [FILL](ids, start, end) {
    native.fill(this.#index, ids, start, end);
  }

  /** @returns {Layout | undefined} */
  [GET_LAYOUT]() {
    return undefined;
  }
}

class Snowflake extends Generator {
  /** @type {Layout | undefined} */
  #layout;

  /** @param {object} [options] */
  constructor(options) {
    super(createHandle('Snowflake', '', options));
  }

  /** @param {object} [options] */
  static async open(options) {
    return new this(await createHandleAsync('Snowflake', '', options));
  }

  get layout() {
    return (this.#layout ??= new Layout(native.getLayout(getHandle(this).index)));
  }

  release() {
    native.release(getHandle(this).index);
  }

  [GET_LAYOUT]() {
    return this.layout;
  }
}

class Sequence extends Generator {
  /** @param {string} name @param {object} [options] */
  constructor(name, options) {
    super(createHandle('Sequence', name, options));
    this.name = name;
  }

  /** @param {string} name @param {object} [options] */
  static async open(name, options) {
    return new this(name, await createHandleAsync('Sequence', name, options));
  }
}

// Word indexes in the core's `Cursor`.
const NEXT = 0;
const END = 1;
const STEP = 2;
const GENERATION = 3;

class Pool extends Generator {
  #source;
  #cursor = new BigInt64Array(6);
  // The low half of the pool's generation, which a timer thread changes even while the event loop is blocked.
  /** @type {Int32Array} */
  #generation;
  // Copies of the cursor as small integers, which are cheaper to compare than bigints.
  #blockGeneration = 0;
  #remainingCount = 0;

  /** @param {object} source @param {object} [options] */
  constructor(source, options) {
    if (!(source instanceof Generator)) throw createArgumentError("a pool's source", 'a Snowflake or a Sequence', source);
    super(new Handle(native.createPool(getHandle(source).index, toOptionPairs(options))));
    this.#source = source;
    this.#generation = new Int32Array(native.getPoolGeneration(getHandle(this).index), 0, 1);
  }

  /** @param {object | Promise<object>} source @param {object} [options] */
  static async open(source, options) {
    return new this(await source, options);
  }

  /** @returns {bigint} */
  next() {
    return this.#hasBlock() ? this.#takeFromBlock() : this.#syncCursor(native.refillCursor(getHandle(this).index, this.#cursor, true));
  }

  nextString() {
    return this.next().toString();
  }

  [TRY_NEXT]() {
    return this.#hasBlock() ? this.#takeFromBlock() : this.#syncCursor(native.refillCursor(getHandle(this).index, this.#cursor, false));
  }

  /** @param {BigInt64Array} ids @param {number} start @param {number} end */
  [FILL](ids, start, end) {
    // The current block is used first, so that IDs keep increasing however calls are mixed.
    while (start < end && this.#hasBlock()) ids[start++] = this.#takeFromBlock();
    if (start < end) super[FILL](ids, start, end);
  }

  [GET_LAYOUT]() {
    return this.#source[GET_LAYOUT]();
  }

  #hasBlock() {
    return this.#remainingCount !== 0 && this.#generation[0] === this.#blockGeneration;
  }

  #takeFromBlock() {
    const cursor = this.#cursor;
    const id = cursor[NEXT];
    cursor[NEXT] = id + cursor[STEP];
    this.#remainingCount--;
    return id;
  }

  /** @template T @param {T} id the result of the refill */
  #syncCursor(id) {
    const cursor = this.#cursor;
    const span = BigInt.asUintN(64, cursor[END] - cursor[NEXT]);
    this.#remainingCount = span === 0n ? 0 : Number(span / cursor[STEP]) | 0;
    this.#blockGeneration = Number(BigInt.asIntN(32, cursor[GENERATION])) | 0;
    return id;
  }
}

const defaultHandle = new Handle(native.createDefaultHandle());
const defaultIndex = defaultHandle.index;
const defaultQueue = new Queue(defaultHandle, () => tryNext(defaultIndex));

const nextId = () => next(defaultIndex);
const nextIdString = () => nextString(defaultIndex);
const nextIdAsync = () => defaultQueue.next();
/** @returns {import('./index.js').SnowflakeStats} */
const getStats = () => readStats(defaultHandle);
const defaultGenerator = () => new Snowflake(createHandle('default', ''));

/** @param {object} [options] */
const configure = (options) => native.configure(toOptionPairs(options));

exports.Snowflake = Snowflake;
exports.Sequence = Sequence;
exports.Pool = Pool;
exports.nextId = nextId;
exports.nextIdString = nextIdString;
exports.nextIdAsync = nextIdAsync;
exports.defaultGenerator = defaultGenerator;
exports.getStats = getStats;
exports.configure = configure;

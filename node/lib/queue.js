'use strict';

const { native } = require('./native.js');

// Bounds the work of one event loop iteration.
const MAX_BATCH_SIZE = 16_384;

/**
 * Serves one generator's `nextAsync` calls in order. However many are pending, one thread waits.
 * @template {bigint | string} T
 */
class Queue {
  #handle;
  #tryNext;
  #isDraining = false;
  /** @type {{ resolve: (value: T) => void, reject: (error: unknown) => void }[]} */
  #pendingCalls = [];

  /** @param {import('./native.js').Handle} handle @param {() => T | null} tryNext never waits */
  constructor(handle, tryNext) {
    this.#handle = handle;
    this.#tryNext = tryNext;
  }

  /** @returns {Promise<T>} */
  next() {
    try {
      const ready = this.#isDraining ? null : this.#tryNext();
      if (ready !== null) return Promise.resolve(ready);
    } catch (error) {
      return Promise.reject(error);
    }
    return new Promise((resolve, reject) => {
      this.#pendingCalls.push({ resolve, reject });
      if (!this.#isDraining) this.#drain();
    });
  }

  async #drain() {
    this.#isDraining = true;
    try {
      while (this.#pendingCalls.length > 0) {
        const values = await native.reserveAsync(this.#handle.index, Math.min(this.#pendingCalls.length, MAX_BATCH_SIZE));
        this.#pendingCalls.splice(0, values.length).forEach(({ resolve }, i) => resolve(/** @type {T} */ (values[i])));
      }
    } catch (error) {
      // All pending calls depend on the request that failed.
      for (const { reject } of this.#pendingCalls.splice(0)) reject(error);
    }
    this.#isDraining = false;
  }
}

exports.Queue = Queue;

'use strict';

const { inspect } = require('node:util');

/** @typedef {import('./index.js').ErrorCode} ErrorCode */

class RimeIdError extends Error {
  /** @param {ErrorCode} code @param {string} message @param {boolean} [retryable] */
  constructor(code, message, retryable = false) {
    super(message);
    this.code = code;
    this.retryable = retryable;
  }

  get kind() {
    return this.code;
  }
}
RimeIdError.prototype.name = 'RimeIdError';

/**
 * Returns the error for an argument of the wrong type or range.
 * @param {string} parameter @param {string} expected @param {unknown} value @param {ErrorCode} [code]
 */
function createArgumentError(parameter, expected, value, code = 'InvalidOption') {
  // Text and objects may hold a store's password, so only their type is reported.
  const isSensitive = typeof value === 'string' || (typeof value === 'object' && value !== null && !(value instanceof Date));
  const description = isSensitive ? `a value of type ${Object.prototype.toString.call(value).slice(8, -1)}` : inspect(value);
  return new RimeIdError(code, `${parameter} must be ${expected}, not ${description}`);
}

exports.RimeIdError = RimeIdError;
exports.createArgumentError = createArgumentError;

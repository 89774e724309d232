'use strict';
// The native module, its registers, and the handles by which objects refer to it.

const native = require('./load.js');
const { readEnvironment } = require('./environment.js');
const { RimeIdError } = require('./errors.js');

native.setHooks(
  (code, message, retryable) => new RimeIdError(code, message, retryable),
  // Deferred, so that no other code runs in the middle of a call.
  (message, isWarning) =>
    queueMicrotask(() => (isWarning ? process.emitWarning(message, 'RimeIdWarning') : console.error(`rimeid: ${message}`))),
  readEnvironment,
);

// These views match `Registers` in src/fast_path.rs.
const idRegister = new BigUint64Array(native.registers, 0, 1);
const resultRegisters = new Float64Array(native.registers, 8, 3);
const handleRegister = new Int32Array(native.registers, 32, 1);

const finalizers = new FinalizationRegistry(native.freeHandle);

/** Keeps a native object alive until this handle is garbage-collected. */
class Handle {
  /** @param {number} index */
  constructor(index) {
    this.index = index;
    finalizers.register(this, index);
  }
}

exports.native = native;
exports.idRegister = idRegister;
exports.resultRegisters = resultRegisters;
exports.handleRegister = handleRegister;
exports.Handle = Handle;

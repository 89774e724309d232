'use strict';
// index.d.ts documents each name.

const { RimeIdError } = require('./errors.js');
const { Layout, toText, fromText } = require('./formats.js');
const { Snowflake, Sequence, Pool, nextId, nextIdString, nextIdAsync, defaultGenerator, configure, getStats } = require('./generators.js');
const { Sequences, OrderNumbers } = require('./counters.js');
const { uuid4, uuid7, objectId } = require('./native.js').native;

module.exports = {
  nextId,
  nextIdString,
  nextIdAsync,
  configure,
  defaultGenerator,
  getStats,
  Snowflake,
  Pool,
  Sequence,
  Sequences,
  OrderNumbers,
  Layout,
  toText,
  fromText,
  uuid4,
  uuid7,
  objectId,
  RimeIdError,
  // The name that Python and Rust use. It cannot be imported by name, as it is a keyword.
  default: defaultGenerator,
};

'use strict';
// index.d.ts restates the core's options, stats and error kinds as types, so it is checked against them.

const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const rimeid = require('rimeid');
const testHooks = require('../../build/node-test-hooks/rimeid.node');
require('./support.js');

const types = fs.readFileSync(require.resolve('../../node/lib/index.d.ts'), 'utf8');
const getMatches = (text, pattern) => Array.from(text.matchAll(pattern), ([, name]) => name).sort();

function getFields(name) {
  const [, parent, body] = types.match(new RegExp(`^export interface ${name} (?:extends (\\w+) )?\\{([^]*?)^\\}`, 'm'));
  return [...getMatches(body, /^ {2}(\w+)\??:/gm), ...(parent ? getFields(parent) : [])].sort();
}

for (const scope of ['Snowflake', 'Pool', 'Sequence', 'OrderNumbers']) {
  test(`${scope}Options has the core's options`, () => {
    const names = testHooks.getOptionScopes().filter(([, scopes]) => scopes.includes(scope)).map(([name]) => name);
    const snakeCase = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    assert.deepEqual(getFields(`${scope}Options`).map(snakeCase).sort(), names.sort());
  });
}

test("the stats types have the core's names", () => {
  const getStatNames = (generator) => Object.keys(generator.stats()).sort();
  assert.deepEqual(getFields('SnowflakeStats'), getStatNames(new rimeid.Snowflake({ worker: 1 })));
  assert.deepEqual(getFields('SequenceStats'), getStatNames(new rimeid.Sequence('orders', { start: 1 })));
  assert.deepEqual(getFields('SequenceStats'), getStatNames(new rimeid.OrderNumbers('orders')));
});

test("ErrorCode has the core's kinds", () => {
  assert.deepEqual(getMatches(types, /^ {2}\| '(\w+)'/gm), testHooks.getErrorKinds().sort());
});

test('every export is declared', () => {
  assert.deepEqual(getMatches(types, /^export (?:class|function) (\w+)/gm), Object.keys(rimeid).filter((name) => name !== 'default').sort());
});

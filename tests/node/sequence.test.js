'use strict';

const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { OrderNumbers, Sequence, Sequences } = require('rimeid');
const { assertDistinct, assertIncreasing, expectError, createArray } = require('./support.js');

test('a sequence counts from its start, through every kind of call', async () => {
  const sequence = new Sequence('orders', { start: 10, step: 2 });
  assert.deepEqual([sequence.next(), sequence.nextString(), sequence.nextNumber(), await sequence.nextAsync()], [10n, '11', 12, 13n]);
  assert.deepEqual(sequence.nextMany(5000), createArray(5000, (_, i) => BigInt(14 + i)));
  assert.deepEqual(sequence.fill(new BigInt64Array(2)), BigInt64Array.of(5014n, 5015n));
  assert.deepEqual([sequence.name, sequence.stats().name, sequence.stats().healthy], ['orders', 'orders', true]);
});

test('a missing sequence, store or name is an error', async () => {
  assert.throws(() => new Sequence('missing').next(), expectError('UnknownSequence', /missing/));
  await assert.rejects(Sequence.open('missing').then((sequence) => sequence.nextAsync()), expectError('UnknownSequence'));
  assert.throws(() => new Sequence({ start: 1 }), expectError('InvalidOption', /name/));
  delete process.env.RIMEID_STORE;
  assert.throws(() => new Sequence('orders'), expectError('InvalidOption', /store/i));
});

test('large numbers stay exact, and nextNumber stops at 53 bits', () => {
  assert.equal(new Sequence('large', { start: 738529527931269425n }).nextString(), '738529527931269425');
  const sequence = new Sequence('edge', { start: Number.MAX_SAFE_INTEGER });
  assert.equal(sequence.nextNumber(), Number.MAX_SAFE_INTEGER);
  assert.throws(() => sequence.nextNumber(), expectError('Exhausted', /53 bits/));
});

test('pending calls are served up to the end of a sequence, and then rejected', async () => {
  const sequence = await Sequence.open('short', { start: 1, step: 10, maxStep: 10, max: 200 });
  const results = await Promise.allSettled(createArray(250, () => sequence.nextAsync()));
  assert.deepEqual(results.map(({ value, reason }) => value ?? reason.code), createArray(250, (_, i) => (i < 200 ? BigInt(i + 1) : 'Exhausted')));
});

test('a lost counter is an error, never a repeat', () => {
  const sequence = new Sequence('orders', { start: 1, step: 10, maxStep: 10 });
  const ids = sequence.nextMany(25);
  fs.renameSync(new URL(process.env.RIMEID_STORE), new URL(`${process.env.RIMEID_STORE}-lost`));
  assert.throws(() => createArray(100, () => ids.push(sequence.next())), ({ code }) => ['StoreWentBack', 'UnknownSequence'].includes(code));
  assertIncreasing(ids);
});

test('sequences are found by tag, whatever the tag holds', async () => {
  const sequences = await Sequences.open({ start: 1 });
  for (const tag of ['orders', '__proto__', "o'r/../d ers", '订单']) {
    assert.deepEqual(await Promise.all(createArray(3, () => sequences.nextAsync(tag))), [1n, 2n, 3n]);
    assert.equal(sequences.next(tag), 4n);
    assert.equal(await sequences.getAsync(tag), sequences.get(tag));
    assert.equal(sequences.get(tag).name, tag);
  }
});

test('an unknown tag is looked up again', async () => {
  const sequences = new Sequences();
  await assert.rejects(sequences.nextAsync('late'), expectError('UnknownSequence'));
  assert.throws(() => sequences.next('late'), expectError('UnknownSequence'));
  await assert.rejects(sequences.nextAsync(7), expectError('InvalidOption', /name/));
  assertDistinct([new Sequence('late', { start: 1 }).next(), await sequences.nextAsync('late')]);
});

test('order numbers are a prefix, a date and a counter', async () => {
  const orders = await OrderNumbers.open('orders', { prefix: '单', pattern: '%Y', digits: 4, zone: 'Asia/Shanghai' });
  const year = new Date(Date.now() + 8 * 3600_000).getUTCFullYear();
  const numbers = [orders.next(), ...(await Promise.all(createArray(49, () => orders.nextAsync())))];
  assert.deepEqual(numbers, createArray(50, (_, i) => `单${year}${String(i + 1).padStart(4, '0')}`));
  assert.deepEqual([orders.name, orders.stats().healthy], ['orders', true]);
});

test('pending calls share requests to the store', async () => {
  for (const generator of [new OrderNumbers('orders'), new Sequence('orders', { start: 1, step: 1 })]) {
    assertIncreasing(await Promise.all(createArray(2000, () => generator.nextAsync())));
    // At worst each batch of callers meets a segment that was fetched ahead, and those double: 2^11 > 2000.
    assert.ok(generator.stats().fetches < 20, `${generator.stats().fetches} requests`);
  }
});

test('a full period is Exhausted', async () => {
  const orders = new OrderNumbers('orders', { pattern: '%Y', digits: 1 });
  assertIncreasing(createArray(9, () => orders.next()));
  assert.throws(() => orders.next(), expectError('Exhausted'));
  await assert.rejects(orders.nextAsync(), expectError('Exhausted'));
});

'use strict';

const assert = require('node:assert/strict');
const { test } = require('node:test');
const { Layout, fromText, objectId, toText, uuid4, uuid7 } = require('rimeid');
const { assertIncreasing, expectError, createArray } = require('./support.js');

test('published IDs decode and compose', () => {
  for (const [name, id, time, worker, sequence] of [
    ['twitter', 1541815603606036480n, '2022-06-28T16:07:40.105Z', 378, 0],
    ['hutool', 1278735254782615552n, '2020-07-02T17:00:17.149Z', 354, 0],
    ['discord', 175928847299117063n, '2016-04-30T11:18:25.796Z', 32, 7],
    ['instagram', 2958557661194367726n, '2022-10-27T21:52:58.607Z'],
    ['sonyflake', 465233541865341384n, '2023-06-15T12:00:00.000Z', 456, 123],
    ['mastodon', 103270115826048975n, '2019-12-08T03:48:33.849Z'],
    ['tsid', fromText('0123456789ABC'), '2020-04-15T22:31:02.458Z'],
    ['cosid', 295913926632165376n, '2022-03-20T05:36:17.924Z', 5, 0],
  ]) {
    const layout = new Layout(name);
    const parts = layout.decode(id);
    const expected = { time: new Date(time), unixMs: Date.parse(time), worker: worker ?? parts.worker, sequence: sequence ?? parts.sequence };
    assert.deepEqual(parts, expected);
    assert.deepEqual(layout.decode(` "${id}"\r\n`), expected);
    for (const form of [parts.time, parts.unixMs, time]) assert.equal(layout.compose(form, parts.worker, parts.sequence), id);
  }
});

test('a layout describes itself', () => {
  const epoch = new Date('2025-01-01');
  const { endsAt, ...rest } = new Layout();
  assert.deepEqual(rest, { epoch, tickMs: 1, timeBits: 41, workerBits: 10, sequenceBits: 12, maxId: 2n ** 63n - 1n });
  assert.equal(endsAt - epoch, 2 ** 41);
  assert.equal(JSON.stringify([new Layout(' Discord ')]), '["discord"]');
  for (const invalid of ['nothing', 'time=43,worker=10,sequence=12', 7]) assert.throws(() => new Layout(invalid), expectError('InvalidOption'));
});

test('bounds hold the IDs of a span of time', () => {
  const layout = new Layout();
  const [start, end] = [new Date('2026-01-01'), new Date('2026-01-02')];
  assert.deepEqual(layout.bounds(start, '2026-01-02'), [layout.compose(start), layout.compose(end - 1, 1023, 4095) + 1n]);
});

test('compose refuses parts that do not fit', () => {
  const layout = new Layout();
  const time = new Date('2026-01-01');
  for (const parts of [[time, 1024], [time, -1], [time, 1.5], [time, 0, 4096], [time, 0, 2 ** 32], [0], [1e300], [new Date(NaN)], ['soon'], []]) {
    assert.throws(() => layout.compose(...parts), { name: 'RimeIdError' }, String(parts));
  }
});

test('an ID keeps every digit, or is refused', () => {
  const layout = new Layout('discord');
  const { time, worker, sequence } = layout.decode(JSON.parse('{"id":"738529527931269425"}').id);
  assert.equal(layout.compose(time, worker, sequence), 738529527931269425n);
  assert.equal(layout.decode(2n ** 64n - 1n).sequence, 4095);
  for (const read of [(id) => layout.decode(id), toText]) {
    for (const lossy of [JSON.parse('738529527931269425'), 2 ** 53, '1.5418E+18']) {
      assert.throws(() => read(lossy), expectError('InvalidId', /digits.*lost|lost.*digits/));
    }
    for (const invalid of [2n ** 64n, String(2n ** 64n), -1n, -1, 1.5, NaN, '', 'abc', null, undefined, {}, [1]]) {
      assert.throws(() => read(invalid), expectError('InvalidId'), String(invalid));
    }
  }
});

test('the text form sorts as IDs do, and reads back', () => {
  const ids = [0n, 31n, 32n, 38390726480144748n, 738529527931269425n, 2n ** 64n - 1n];
  const texts = ids.map(toText);
  assertIncreasing(texts);
  assert.deepEqual(texts.map(fromText), ids);
  assert.equal(toText('38390726480144748'), '0123456789ABC');
  assert.equal(fromText(' 0123456789abc\n'), 38390726480144748n);
  for (const invalid of ['', 'ABC', 'ZZZZZZZZZZZZZ', 7]) assert.throws(() => fromText(invalid), expectError('InvalidId'));
});

test('UUIDs have their version and variant, and do not repeat', () => {
  for (const [generate, version] of [[uuid4, 4], [uuid7, 7]]) {
    const uuids = createArray(100_000, generate);
    const form = new RegExp(`^[0-9a-f]{8}-[0-9a-f]{4}-${version}[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`);
    assert.ok(uuids.every((uuid) => form.test(uuid)));
    assertIncreasing(version === 7 ? uuids : uuids.sort());
  }
  assert.ok(Math.abs(parseInt(uuid7().replace('-', '').slice(0, 12), 16) - Date.now()) < 60_000);
});

test('ObjectIds hold the time, and do not repeat', () => {
  const ids = createArray(100_000, objectId);
  assert.ok(ids.every((id) => /^[0-9a-f]{24}$/.test(id)));
  assert.ok(Math.abs(parseInt(ids[0].slice(0, 8), 16) - Date.now() / 1000) < 60);
  assertIncreasing(ids.sort());
});

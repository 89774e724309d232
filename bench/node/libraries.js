'use strict';
// rimeid and its peers, each on worker 7 of a 41/10/12 layout with the same epoch.

const { Snowflake: Sapphire } = require('@sapphire/snowflake');
const FlakeId = require('flake-idgen');
const { Snowflake: Wasm } = require('nodejs-snowflake');
const { dependencies } = require('./package.json');
const rimeid = require('../..');

const EPOCH_MS = Date.UTC(2025, 0, 1);

const withVersion = (name) => `${name} ${dependencies[name]}`;

/** For each peer: a factory for its generator `receiver`, its native `call`, and a call that returns a `bigint`. */
const peers = {
  [withVersion('flake-idgen')]: {
    create: () => new FlakeId({ id: 7, epoch: EPOCH_MS }),
    call: 'receiver.next()',
    bigint: 'receiver.next().readBigUInt64BE()',
  },
  [withVersion('nodejs-snowflake')]: {
    create: () => new Wasm({ instance_id: 7, custom_epoch: EPOCH_MS }),
    call: 'receiver.getUniqueID()',
    bigint: 'receiver.getUniqueID()',
  },
  [withVersion('@sapphire/snowflake')]: {
    create: () => Object.assign(new Sapphire(EPOCH_MS), { workerId: 0n, processId: 7n }),
    call: 'receiver.generate()',
    bigint: 'receiver.generate()',
  },
};

const libraries = { rimeid: { create: () => new rimeid.Snowflake({ worker: 7 }), bigint: 'receiver.next()' }, ...peers };

module.exports = { EPOCH_MS, libraries, peers, rimeid, withVersion };

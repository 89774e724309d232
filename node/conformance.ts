// Compiles only if the implementation has every name that index.d.ts declares, with a compatible type.
// Importing index.js would find index.d.ts, so the modules behind it are imported.
import errors = require('./lib/errors.js');
import formats = require('./lib/formats.js');
import generators = require('./lib/generators.js');
import counters = require('./lib/counters.js');
import native = require('./lib/rimeid.node');

export const implementation: typeof import('./lib/index.js') = { ...native, ...errors, ...formats, ...generators, ...counters };

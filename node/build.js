'use strict';
// Builds the native module into lib/. npm runs this to pack, and to install from git.
// `build.js OUTPUT_DIRECTORY [CARGO_ARGUMENTS]` builds a variant of it elsewhere.

const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');

const [outputDirectory = path.join(__dirname, 'lib'), ...cargoArgs] = process.argv.slice(2);
const args = ['build', '--release', '--locked', '--package=rimeid-node', '--message-format=json-render-diagnostics', ...cargoArgs];
let output;
try {
  output = execFileSync('cargo', args, { cwd: __dirname, encoding: 'utf8', maxBuffer: Infinity, stdio: ['ignore', 'pipe', 'inherit'] });
} catch (error) {
  console.error(`Building rimeid needs cargo, from Rust 1.100 or later. ${error}`);
  process.exit(1);
}
const messages = output.trim().split('\n').map((line) => JSON.parse(line));
const artifact = messages.find((message) => message.target?.name === 'rimeid_node');
const destination = path.join(outputDirectory, 'rimeid.node');
// Overwriting a library would crash the processes that have it loaded.
fs.rmSync(destination, { force: true });
fs.copyFileSync(artifact.filenames[0], destination);

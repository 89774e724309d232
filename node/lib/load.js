'use strict';
// Loads the native module, and explains a failure. For another CPU, dlopen reports only a missing file.

const { RimeIdError } = require('./errors.js');

/** @type {Record<number, string>} `process.arch` by ELF `e_machine`, Mach-O `cputype` or PE `Machine`. */
const ARCHITECTURES = {
  0x03: 'ia32', 0x15: 'ppc64', 0x16: 's390x', 0x28: 'arm', 0x3e: 'x64', 0xb7: 'arm64', 0xf3: 'riscv64', 0x102: 'loong64',
  0x1000007: 'x64', 0x100000c: 'arm64',
  0x14c: 'ia32', 0x8664: 'x64', 0xaa64: 'arm64',
};

/** Returns the platform and CPU in the module's file header, such as `linux-arm64`, or `undefined`. */
function readModuleTarget() {
  /** @param {string} platform @param {number} machine */
  const format = (platform, machine) => `${platform}-${ARCHITECTURES[machine] ?? `0x${machine.toString(16)}`}`;
  try {
    const file = require('node:fs').readFileSync(`${__dirname}/rimeid.node`);
    if (file.toString('latin1', 0, 4) === '\x7fELF') return format('linux', file[5] === 2 ? file.readUInt16BE(18) : file.readUInt16LE(18));
    if (file.readUInt32LE(0) === 0xfeedfacf) return format('darwin', file.readUInt32LE(4));
    if (file.toString('latin1', 0, 2) === 'MZ') return format('win32', file.readUInt16LE(file.readUInt32LE(0x3c) + 4));
  } catch {
    // A bundler has moved the file, or it is truncated.
  }
  return undefined;
}

function loadNativeModule() {
  try {
    return require('./rimeid.node');
  } catch (cause) {
    if (/** @type {NodeJS.ErrnoException} */ (cause).code !== 'ERR_DLOPEN_FAILED') throw cause;
    const [built, running] = [readModuleTarget(), `${process.platform}-${process.arch}`];
    const problem = built && built !== running ? `was built for ${built}, but this process runs on ${running}` : `cannot be loaded on ${running} (${cause})`;
    const remedy = 'install rimeid from its git URL on this system, or from a tarball that was built for it';
    throw Object.assign(new RimeIdError('Internal', `rimeid's native module ${problem}; ${remedy}`), { cause });
  }
}

module.exports = loadNativeModule();

#!/usr/bin/env node
'use strict';

process.exitCode = require('./load.js').runCommand(process.argv.slice(2));

// The types of the native module. Its functions are documented in src/.
type Pairs = [string, string][];
type Kind = 'Snowflake' | 'Sequence' | 'Sequences' | 'OrderNumbers' | 'default';
type Issued = bigint | string;

export const registers: ArrayBuffer;
export function nextFast(): void;
export function nextFastString(): string | undefined;
export function decode(): void;
export function toText(): string;
export function uuid4(): string;
export function uuid7(): string;
export function objectId(): string;
export function getPoolGeneration(handle: number): ArrayBuffer;
export function refillCursor(handle: number, cursor: BigInt64Array, wait: true): bigint;
export function refillCursor(handle: number, cursor: BigInt64Array, wait: false): bigint | null;

export function setHooks(
  createError: (code: import('./index.js').ErrorCode, message: string, retryable: boolean) => Error,
  warn: (message: string, isWarning: boolean) => void,
  readEnvironment: () => Pairs | null,
): void;
export function hasVariable(name: string): boolean;
export function freeHandle(handle: number): void;

export function configure(options: Pairs): void;
export function createDefaultHandle(): number;
export function createGenerator(kind: Kind, name: string, options: Pairs, cached?: number): number;
export function createGeneratorAsync(kind: Kind, name: string, options: Pairs): Promise<number>;
export function createPool(source: number, options: Pairs): number;
export function openSequence(handle: number, tag: string): number;
export function openSequenceAsync(handle: number, tag: string): Promise<number>;
export function next<T extends Issued>(handle: number): T;
export function tryNext<T extends Issued>(handle: number): T | null;
export function reserveAsync<T extends Issued>(handle: number, maxCount: number): Promise<T[]>;
export function fill(handle: number, ids: BigInt64Array, start: number, end: number): void;
export function getStats(handle: number): string;
export function getLayout(handle: number): string;
export function release(handle: number): void;

export function createLayout(text: string): number;
export function describeLayout(handle: number): [string, number, number, number, number, number, number, bigint];
export function composeId(handle: number, unixMs: number, worker: number, sequence: number): bigint;
export function getBounds(handle: number, startMs: number, endMs: number): [bigint, bigint];
export function parseId(text: string): bigint;
export function parseTime(text: string): number;
export function fromText(text: string): bigint;

export function runCommand(args: string[]): number;

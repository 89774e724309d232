/** An ID as an argument: a bigint, decimal text, or a number below 2^53. Anything else is `InvalidId`. */
export type IdLike = bigint | string | number;

/** A time as an argument: a `Date`, Unix milliseconds, a UTC date (`2027-01-02`) or an RFC 3339 time. */
export type TimeLike = Date | number | string;

/** A whole number as an option. Text is accepted, so that a setting can be passed on as it was read. */
export type Integer = number | bigint | string;

/** A number and a unit, such as `500ms`, `10s` or `5m`. */
export type Duration = string;

/** Where a host keeps its files. Also read from `RIMEID_STATE_DIR` and `RIMEID_RUNTIME_DIR`. */
export interface HostOptions {
  /** The directory for what survives a reboot. */
  stateDir?: string | undefined;
  /** The directory for what this host's processes share. */
  runtimeDir?: string | undefined;
}

/** Each of these is also read from the environment: `maxRollback` from `RIMEID_MAX_ROLLBACK`. Code wins. */
export interface SnowflakeOptions extends HostOptions {
  /** This host's worker ID. With `coordinator` too, exactly that worker is leased. */
  worker?: Integer | undefined;
  /** With it, `worker` is 0 to 31, and an ID's worker field is `datacenter * 32 + worker`. */
  datacenter?: Integer | undefined;
  /** The URL of a store to lease a worker from. */
  coordinator?: string | URL | undefined;
  /** Where leasing may choose, such as `512-1000`. */
  workerRange?: string | undefined;
  /** How many adjacent workers to use. */
  width?: Integer | undefined;
  /** A preset's name, a description or a {@link Layout}. */
  layout?: string | Layout | undefined;
  /** An existing ID. The generator refuses to start if new IDs would not be greater. */
  above?: IdLike | undefined;
  /** IDs are unique within one namespace. */
  namespace?: string | undefined;
  /** The largest step back of the clock to absorb. */
  maxRollback?: Duration | undefined;
  /** How far ahead a lease runs. */
  lease?: Duration | undefined;
  /** The longest wait for a store. */
  timeout?: Duration | undefined;
  /** `random` gives a random ID where a call would fail because of the clock or the store. */
  fallback?: 'none' | 'random' | undefined;
}

/** The options of a {@link Pool}. */
export interface PoolOptions {
  /** How old the time in a pooled ID may be. */
  maxAge?: Duration | undefined;
}

/** The options that sequences and order numbers share. */
export interface CounterOptions extends HostOptions {
  /** The store's URL. Also read from `RIMEID_STORE`. */
  store?: string | URL | undefined;
  /** The longest wait for the store. Also read from `RIMEID_TIMEOUT`. */
  timeout?: Duration | undefined;
  /** How many numbers one request to the store takes. A sequence takes more as demand grows. */
  step?: Integer | undefined;
  /** Only numbers that leave `offset` when divided by this are issued. */
  stride?: Integer | undefined;
  /** See `stride`. */
  offset?: Integer | undefined;
}

/** The options of a {@link Sequence} and of {@link Sequences}. */
export interface SequenceOptions extends CounterOptions {
  /** Creates a missing sequence at this number. Without it, a missing sequence is `UnknownSequence`. */
  start?: Integer | undefined;
  /** The most numbers that one request to the store takes. */
  maxStep?: Integer | undefined;
  /** The largest number to issue. */
  max?: Integer | undefined;
}

/** The options of {@link OrderNumbers}. */
export interface OrderNumbersOptions extends CounterOptions {
  /** Text before the date. */
  prefix?: string | undefined;
  /** The date's format, such as `%Y%m%d`. Its finest field says when the counter starts again. */
  pattern?: string | undefined;
  /** The width of the counter. */
  digits?: Integer | undefined;
  /** The time zone of the date, such as `Asia/Shanghai`. */
  zone?: string | undefined;
}

/** The state of a {@link Snowflake}, for health checks and metrics. */
export interface SnowflakeStats {
  healthy: boolean;
  worker: number | null;
  width: number;
  namespace: string;
  layout: string;
  coordinator: string | null;
  leaseRemainingMs: number | null;
  clockLeadMs: number;
  rollbacks: number;
  fallbacks: number;
  renewals: number;
  leasesLost: number;
  lastError: string | null;
}

/** The state of a {@link Sequence} or of {@link OrderNumbers}, for health checks and metrics. */
export interface SequenceStats {
  healthy: boolean;
  name: string;
  store: string;
  buffered: number;
  step: number;
  fetches: number;
  waits: number;
  lastError: string | null;
}

/**
 * What Snowflakes, sequences and pools have in common. Each call throws a {@link RimeIdError} where it
 * cannot promise a new ID. All but `nextAsync` block the event loop when they must wait, for up to `timeout`.
 */
export interface IdGenerator<Stats = unknown> extends Iterable<bigint> {
  /** The next ID. */
  next(): bigint;
  /** The next ID as decimal text, which survives JSON. */
  nextString(): string;
  /** The next ID as a number. A layout wider than 53 bits is `InvalidOption`; a sequence that passes them is `Exhausted`. */
  nextNumber(): number;
  /** The next ID, without ever blocking the event loop. Pending calls are served in order. */
  nextAsync(): Promise<bigint>;
  /** The next `count` IDs, in order. More than ten million is `InvalidOption`. */
  nextMany(count: number): bigint[];
  /** Fills `ids`, in order, and returns it. */
  fill<T extends BigInt64Array | BigUint64Array>(ids: T): T;
  /** The generator's state. Never waits. */
  stats(): Stats;
}

export interface Snowflake extends IdGenerator<SnowflakeStats> {}
/**
 * Time-ordered 64-bit IDs. Any number of objects, threads and processes on one host may share a worker.
 * @example const id = new Snowflake({ worker: 7 }).next();
 */
export class Snowflake {
  /** Waits for the coordinator, if there is one. With neither `worker` nor `coordinator`, throws `WorkerRequired`. */
  constructor(options?: SnowflakeOptions);
  /** As the constructor, without blocking the event loop. */
  static open(options?: SnowflakeOptions): Promise<Snowflake>;
  /** The layout of this generator's IDs. */
  readonly layout: Layout;
  /** Releases this host's lease now. The next call on the host leases again. */
  release(): void;
}

export interface Sequence extends IdGenerator<SequenceStats> {}
/**
 * Small, dense numbers from a store, fetched ahead in segments.
 * @example const number = new Sequence('orders', { store, start: 1 }).next();
 */
export class Sequence {
  /** Waits for the store. A missing sequence is `UnknownSequence` unless `start` is given. */
  constructor(name: string, options?: SequenceOptions);
  /** As the constructor, without blocking the event loop. */
  static open(name: string, options?: SequenceOptions): Promise<Sequence>;
  readonly name: string;
}

/** A pool's state: its source's, and its own age limit. */
export type PoolStats<Source extends IdGenerator> = ReturnType<Source['stats']> & { maxAgeMs: number };

export interface Pool<Source extends Snowflake | Sequence = Snowflake | Sequence> extends IdGenerator<PoolStats<Source>> {}
/**
 * Issues IDs from blocks that its source reserved. They increase only within one pool.
 * @example const id = new Pool(new Snowflake({ worker: 7 })).next();
 */
export class Pool<Source extends Snowflake | Sequence = Snowflake | Sequence> {
  /** Never waits. A pool of a pool is `InvalidOption`. */
  constructor(source: Source, options?: PoolOptions);
  /** As the constructor, for a source that may still be opening. */
  static open<Source extends Snowflake | Sequence>(source: Source | Promise<Source>, options?: PoolOptions): Promise<Pool<Source>>;
}

/**
 * The sequences of one store, by tag.
 * @example const number = new Sequences({ store }).next('orders');
 */
export class Sequences {
  /** The options apply to every sequence. */
  constructor(options?: SequenceOptions);
  /** As the constructor, without blocking the event loop. */
  static open(options?: SequenceOptions): Promise<Sequences>;
  /** The sequence with this tag, or `UnknownSequence`. The first call for a tag waits for the store. */
  get(tag: string): Sequence;
  /** As `get`, without blocking the event loop. */
  getAsync(tag: string): Promise<Sequence>;
  /** The next number of the sequence with this tag. */
  next(tag: string): bigint;
  /** As `next`, without blocking the event loop. */
  nextAsync(tag: string): Promise<bigint>;
}

/**
 * A prefix, a date and a counter, such as `SO20270102000001`.
 * @example const number = await new OrderNumbers('orders', { store, prefix: 'SO' }).nextAsync();
 */
export class OrderNumbers {
  /** Waits for the store. */
  constructor(name: string, options?: OrderNumbersOptions);
  /** As the constructor, without blocking the event loop. */
  static open(name: string, options?: OrderNumbersOptions): Promise<OrderNumbers>;
  readonly name: string;
  /** The next order number, or `Exhausted` if this period is full. Blocks for a store request, unless `step` is above 1 and numbers are buffered. */
  next(): string;
  /** As `next`, without blocking the event loop. */
  nextAsync(): Promise<string>;
  /** The generator's state. Never waits. */
  stats(): SequenceStats;
}

/** What an ID holds. */
export interface Parts {
  time: Date;
  unixMs: number;
  worker: number;
  sequence: number;
}

/**
 * How an ID's bits are divided among time, worker and sequence.
 * @example new Layout('discord').decode('175928847299117063').worker; // 32
 */
export class Layout {
  /** Takes a preset's name or a description; anything else is `InvalidOption`. */
  constructor(description?: string);
  /** The time of the first tick. */
  readonly epoch: Date;
  /** When the layout runs out of IDs. */
  readonly endsAt: Date;
  readonly tickMs: number;
  readonly timeBits: number;
  readonly workerBits: number;
  readonly sequenceBits: number;
  /** No generated ID is above this. */
  readonly maxId: bigint;
  /** The parts of an ID, or `InvalidId`. */
  decode(id: IdLike): Parts;
  /** The inverse of `decode`, for backfills and fixtures. It reserves nothing. A part that does not fit is an error. */
  compose(time: TimeLike, worker?: number, sequence?: number): bigint;
  /** `low <= id < high` holds for the IDs with `start <= time < end`. */
  bounds(start: TimeLike, end: TimeLike): [low: bigint, high: bigint];
  /** The preset's name or the description. */
  toString(): string;
  toJSON(): string;
}

/** The next ID from the default generator, which `configure` or the environment sets up. */
export function nextId(): bigint;
/** As `nextId`, as decimal text. */
export function nextIdString(): string;
/** As `nextId`, without ever blocking the event loop. */
export function nextIdAsync(): Promise<bigint>;
/** Sets the default generator's options, for every thread of the process. Checks them now, and connects at first use. */
export function configure(options?: SnowflakeOptions): void;
/** The generator behind `nextId`. Waits for the coordinator if this is its first use. */
export function defaultGenerator(): Snowflake;
/** The default generator's state, for health checks. Never waits or throws: a failure is in `healthy` and `lastError`. */
export function getStats(): SnowflakeStats;

/** An ID as 13 Crockford base-32 characters, which sort as the IDs do. */
export function toText(id: IdLike): string;
/** The inverse of `toText`, or `InvalidId`. */
export function fromText(text: string): bigint;

/** A random UUID. */
export function uuid4(): string;
/** A time-ordered UUID, greater than every earlier one in this process. */
export function uuid7(): string;
/** A MongoDB ObjectId, as 24 hexadecimal characters. */
export function objectId(): string;

/** The kinds of error, which are the same in every language. */
export type ErrorCode =
  | 'InvalidOption'
  | 'InvalidId'
  | 'WorkerRequired'
  | 'WorkerInUse'
  | 'NoFreeWorker'
  | 'LayoutMismatch'
  | 'ClockMovedBack'
  | 'ClockSkew'
  | 'Exhausted'
  | 'StoreUnavailable'
  | 'StoreUnsafe'
  | 'StoreWentBack'
  | 'UnknownSequence'
  | 'Internal';

/** What every function here throws. The message says what to do. */
export class RimeIdError extends Error {
  constructor(code: ErrorCode, message: string, retryable?: boolean);
  readonly code: ErrorCode;
  /** The same as `code`, under the name that other languages use. */
  readonly kind: ErrorCode;
  /** Whether the same call may succeed later with nothing changed. */
  readonly retryable: boolean;
}

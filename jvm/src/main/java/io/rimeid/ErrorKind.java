package io.rimeid;

/** The kind of a failure. The constants are spelled as they are in every other language and in the manual. */
public enum ErrorKind {
    /** An option or argument is unknown, malformed or out of range. */
    InvalidOption,
    /** A value is not an ID. */
    InvalidId,
    /** Neither {@code worker} nor {@code coordinator} is set. */
    WorkerRequired,
    /** Another host is using the requested worker. */
    WorkerInUse,
    /** Every worker in {@code workerRange} is leased. */
    NoFreeWorker,
    /** The namespace or order-number name was first used with another format. */
    LayoutMismatch,
    /** The clock went back further than {@code maxRollback}. */
    ClockMovedBack,
    /** This host's clock is over a minute ahead of the store's. */
    ClockSkew,
    /** The layout, sequence or period has no numbers left. */
    Exhausted,
    /** The store cannot be reached, or refused the request. */
    StoreUnavailable,
    /** The store could lose a write, or holds a corrupt record. */
    StoreUnsafe,
    /** A counter is below a number that it gave before. */
    StoreWentBack,
    /** The sequence does not exist. */
    UnknownSequence,
    /** A fault in rimeid, or a resource that the operating system refused. */
    Internal
}

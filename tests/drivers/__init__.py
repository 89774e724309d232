"""One small program for each language, built on its package, and their Python client.

A driver reads one request a line, with tabs between the words, and answers `ok` or `error KIND MESSAGE`.

    snowflake NAME OPTION=VALUE...        creates a generator named NAME
    pool NAME SOURCE OPTION=VALUE...
    sequence NAME TAG OPTION=VALUE...
    orders NAME TAG OPTION=VALUE...
    next NAME...                          answers with one ID from each
    take NAME next|fill COUNT PATH        appends IDs to a file, as native 64-bit integers
    threads COUNT PATH NAME...            `take` in a thread for each NAME, to PATH.0, PATH.1, ...
    forks COUNT PATH NAME...              the same in forked children (Python and C)
    stat NAME KEY                         answers with a number from `stats`
    release NAME

`take` writes after every 1,024 calls of `next` or one `fill` of up to 65,536, and before it reports an
error. Only the IDs of that last chunk go unrecorded when a driver is killed.
"""

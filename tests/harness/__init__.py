"""The helpers that all Python tests share. Every server and proxy listens on loopback only.

assertions   assert_fails, assert_distinct, assert_increasing
waiting      wait_until, retry_call
timing       the rules that keep tests independent of the machine's speed; stalls checks them
commands     run_command and run_process, for a command that runs to completion
process      Child, for a process that answers requests line by line; spawn and Process, for any other
hosts        Host, a simulated host with its own directories, and PythonChild
clock        Clock, a wall clock that a test can step and freeze
proxy        Proxy, which injects network faults
checkout     the manual's examples, and git snapshots of the working tree
server       Server, the base class of the real servers in the other modules
"""

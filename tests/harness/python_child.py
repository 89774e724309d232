"""The program of `hosts.PythonChild`: reads code and writes its result, one JSON line each."""

import ast
import json
import logging
import os
import sys
import textwrap
import time

import rimeid


def run_code(code, variables):
    tree = ast.parse(textwrap.dedent(code))
    last = tree.body.pop().value if isinstance(tree.body[-1], ast.Expr) else ast.Constant(None)
    exec(compile(tree, "<test>", "exec"), variables)  # noqa: S102
    return eval(compile(ast.fix_missing_locations(ast.Expression(last)), "<test>", "eval"), variables)


def main():
    logging.basicConfig(level=logging.INFO)
    variables = {"rimeid": rimeid, "os": os, "time": time}
    for line in sys.stdin:
        try:
            reply = {"value": run_code(json.loads(line), variables)}
        except Exception as error:  # noqa: BLE001
            reply = {"kind": getattr(error, "kind", type(error).__name__), "message": str(error)}
        print(json.dumps(reply, default=repr), flush=True)


if __name__ == "__main__":
    main()

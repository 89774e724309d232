"""Subinterpreters that share the main interpreter's GIL, as mod_wsgi creates them."""

import textwrap

import pytest

pytestmark = pytest.mark.usefixtures("worker_7")

CHECK_TYPES = """
import datetime, gc, logging, pickle, uuid, rimeid

for _ in range(100):
    for value in rimeid.uuid4(), rimeid.uuid7():
        assert type(value) is uuid.UUID and value.is_safe is uuid.SafeUUID.unknown
        assert pickle.loads(pickle.dumps(value)) == uuid.UUID(str(value))

generator = rimeid.Snowflake(max_rollback=datetime.timedelta(seconds=3))
time = generator.layout.decode(rimeid.next_id()).time
assert type(time) is datetime.datetime and generator.layout.bounds(time, time.max.replace(tzinfo=time.tzinfo))
assert pickle.loads(pickle.dumps(rimeid.Pool(generator))).next() > 0
assert rimeid.Sequences(start=1).next("s") > 0

assert not hasattr(rimeid.InvalidId, "marker")
rimeid.InvalidId.marker = True
try:
    rimeid.from_text("?")
except rimeid.InvalidId as error:
    assert error.marker

# These classes get the version tags that a mutable class from another interpreter would have.
for index in range(3000):
    assert type("Unrelated", (), {"next": index}).next == index
    assert callable(rimeid.Snowflake.next) and callable(rimeid.Pool.next)
gc.collect()
"""

RUNNER = f"""
import _interpreters

def check_main():
    exec({CHECK_TYPES!r}, {{}})

def check_subinterpreter(config="legacy"):
    interpreter = _interpreters.create(config)
    failure = _interpreters.exec(interpreter, {CHECK_TYPES!r})
    assert failure is None, failure.errdisplay
    return interpreter
"""


@pytest.mark.parametrize(
    "scenario",
    [
        "for _ in range(5): _interpreters.destroy(check_subinterpreter())\ncheck_main()",
        "check_main()\nfor _ in range(3): _interpreters.destroy(check_subinterpreter())",
        "for interpreter in [check_subinterpreter() for _ in range(3)]: _interpreters.destroy(interpreter)",
    ],
    ids=["subinterpreters first", "main first", "concurrent"],
)
def test_each_interpreter_gets_its_own_types(run_script, scenario):
    code = f"{RUNNER}\n{scenario}\nimport rimeid; print(rimeid.uuid4().version)"
    # The debug allocator overwrites freed memory, so a use after free crashes.
    assert run_script(code, PYTHONMALLOC="debug") == "4\n"


def test_an_interpreter_with_its_own_gil_gets_an_import_error(run_script):
    code = """
        try:
            check_subinterpreter("isolated")
        except AssertionError as error:
            print(str(error).splitlines()[-1])
    """
    assert run_script(RUNNER + textwrap.dedent(code)).startswith("ImportError")


def test_classes_can_be_patched_in_a_process_without_subinterpreters(run_script):
    code = """
        from unittest import mock
        import rimeid
        with mock.patch.object(rimeid.Snowflake, "next", return_value=42):
            print(rimeid.Snowflake().next())
    """
    assert run_script(code) == "42\n"

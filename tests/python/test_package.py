"""The package as a whole: import, exceptions, types, the command and the manual."""

import ast
import inspect
import re
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import rimeid
from rimeid import _rimeid

from harness.checkout import ROOT, get_examples

TEST_HOOKS = ROOT / "build/python-test-hooks"
COMMAND = Path(sys.executable).with_name("rimeid")


def test_import_and_first_id_load_nothing_else(run_script, worker_7):
    loaded = run_script("""
        import sys
        before = set(sys.modules)
        import rimeid
        rimeid.next_id(), rimeid.uuid7_str(), rimeid.Layout().decode(rimeid.Snowflake(worker=7).next()).worker
        print(*sorted(set(sys.modules) - before))
    """)
    assert loaded.split() == ["rimeid", "rimeid._rimeid"]


def test_public_names_are_documented_and_belong_to_the_package():
    assert rimeid.__version__ == version("rimeid")
    for name in set(rimeid.__all__) - {"__version__"}:
        public = getattr(rimeid, name)
        assert (public.__module__, public.__name__) == ("rimeid", name)
        members = (
            [member for name, member in vars(public).items() if name[0] != "_"]
            if inspect.isclass(public)
            else []
        )
        assert all(item.__doc__ for item in [public, *members]), name


def test_functions_refuse_extra_arguments(worker_7):
    for function in rimeid.next_id, rimeid.uuid7, rimeid.uuid4_str, rimeid.object_id:
        assert str(inspect.signature(function)) == "()"
        with pytest.raises(TypeError, match=function.__name__):
            function(1, 2)


def test_each_kind_has_its_class():
    classes = rimeid.Error.__subclasses__()
    assert len(classes) == 14
    assert all(getattr(rimeid, error.kind) is error for error in classes)
    assert {error for error in classes if issubclass(error, ValueError)} == {
        rimeid.InvalidOption,
        rimeid.InvalidId,
    }
    assert rimeid.StoreUnavailable("in a mock").retryable and not rimeid.Exhausted("in a mock").retryable


def test_a_panic_is_an_exception(run_script):
    code = """
        import rimeid
        try:
            rimeid._rimeid._trigger_panic()
        except rimeid.Internal as error:
            print(error.kind, error.retryable, "panicked" in str(error), rimeid.Snowflake(worker=7).next() > 0)
    """
    assert run_script(code, PYTHONPATH=TEST_HOOKS).split() == ["Internal", "False", "True", "True"]


def test_the_shipped_module_has_no_test_hooks():
    assert [name for name in vars(_rimeid) if re.match("_[a-z]", name)] == ["_run_command"]


@pytest.mark.parametrize("scope", ["Snowflake", "Pool", "Sequence", "OrderNumbers"])
def test_the_stubs_list_the_cores_options(run_script, scope):
    stubs = ast.parse(Path(rimeid.__file__).with_suffix(".pyi").read_text())
    classes = {node.name: node for node in stubs.body if isinstance(node, ast.ClassDef)}

    def get_keys(name):
        inherited = [get_keys(base.id) for base in classes[name].bases if base.id in classes]
        return {field.target.id for field in classes[name].body}.union(*inherited)

    code = "import rimeid; print(rimeid._rimeid._get_option_scopes())"
    options = ast.literal_eval(run_script(code, PYTHONPATH=TEST_HOOKS))
    assert get_keys(f"_{scope}Options") == {name for name, scopes in options if scope in scopes}


def test_a_type_checker_catches_mistakes(run_program, tmp_path):
    (tmp_path / "user.py").write_text(
        "import rimeid\n"
        "ids: list[int] = rimeid.Pool(rimeid.Snowflake(worker=7), max_age='1s').next_many(2)\n"
        "rimeid.Snowflake(wroker=7)\n"
        "text: str = rimeid.next_id()\n"
    )
    report = run_program(sys.executable, "-m", "mypy", "--strict", "user.py", expected_status=1)
    assert re.findall(r"user.py:(\d+): error", report) == ["3", "4"]


@pytest.mark.parametrize("command", [[COMMAND], [sys.executable, "-m", "rimeid"]], ids=["script", "module"])
def test_the_command(run_program, command):
    ids = run_program(*command, "next", "-n", 3, "--worker", 7).split()
    assert [rimeid.Layout().decode(id).worker for id in ids] == [7, 7, 7]
    assert run_program(*command, "next", expected_status=1) == ""
    assert run_program(*command, "nonsense", expected_status=2) == ""


def test_the_command_ends_quietly_on_a_closed_pipe_and_on_ctrl_c(worker_7):
    for stop, status in (
        (lambda p: p.stdout.close(), 0),
        (lambda p: p.send_signal(signal.SIGINT), -signal.SIGINT),
    ):
        with subprocess.Popen(
            ["env", "--default-signal=INT", COMMAND, "next", "-n", "100000000"],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        ) as process:
            assert int(process.stdout.readline()) > 0
            stop(process)
            assert (process.wait(60), process.stderr.read()) == (status, b"")


EXAMPLES = get_examples("docs/python.md", "python")


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_manuals_examples_run(run_script, worker_7, example):
    assert run_script(example)

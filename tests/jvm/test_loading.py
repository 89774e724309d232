"""Loading the native library, and sharing a worker among JVMs and class loaders."""

import re
import zipfile

import pytest

from harness.assertions import assert_increasing


@pytest.mark.parametrize("worker", ["7", " 7 ", "07"])
def test_the_worker_comes_from_the_environment(new_host, shell, worker):
    java = shell(new_host(worker=worker))
    assert java.get_ids("nextId")[0] >> 12 & 1023 == 7
    assert java.exit() == 0
    assert java.log == ""


@pytest.mark.parametrize("worker", [None, "", "abc", "-1", "1024", "1.5"])
def test_a_worker_is_never_guessed(new_host, shell, worker):
    failure = shell(new_host() if worker is None else new_host(worker=worker)).get_failure("nextId")
    assert "RIMEID_WORKER" in failure.message
    assert failure.kind == ("InvalidOption" if worker else "WorkerRequired")
    assert not worker or "1023" in failure.message


def test_jvms_on_one_worker_share_no_id(new_host, shell):
    host = new_host(worker=7)
    shells = [shell(host) for _ in range(4)]
    for index, java in enumerate(shells):
        java.run("snowflake", *["pool"] * (index % 2))
    for java in shells:
        java.send("threads 2 100000")
    assert len({word for java in shells for word in java.receive().split()}) == 800_000


def test_twenty_kills_repeat_nothing_and_leave_no_files(new_host, shell, tmp_path):
    host, temp, ids = new_host(worker=7), tmp_path / "temp", []
    temp.mkdir()
    for _ in range(20):
        java = shell(host, f"-Djava.io.tmpdir={temp}")
        ids += java.get_ids("snowflake", "take 1000")
        java.send("take 1000000")
        host.kill()
    assert_increasing(ids)
    assert list(temp.iterdir()) == []


@pytest.mark.parametrize("leased", [False, True])
def test_two_class_loaders_share_a_worker_and_can_be_unloaded(jvm, tmp_path, leased):
    lease = {"RIMEID_COORDINATOR": (tmp_path / "store").as_uri(), "RIMEID_LEASE": "1s"} if leased else {}
    result = jvm.run("-cp", jvm.classes, "programs.Loaders", jvm.jar, env={"RIMEID_WORKER": "1", **lease})
    *ids, outcome = result.stdout.split()
    assert len(set(ids)) == 40_000
    if not leased:
        assert_increasing([int(word) for word in ids])
    assert outcome == "unloaded"


def test_an_unusable_temporary_directory_error_names_the_system_properties(jvm, new_host, shell, tmp_path):
    host, missing = new_host(worker=7), f"-Djava.io.tmpdir={tmp_path / 'missing'}"
    with pytest.raises(ChildProcessError, match=r"(?s)missing.*-Dio.rimeid.tmpdir.*-Dio.rimeid.library"):
        shell(host, missing).run("nextId")

    assert shell(host, missing, f"-Dio.rimeid.tmpdir={tmp_path}").get_ids("nextId")
    with zipfile.ZipFile(jvm.jar) as jar:
        [name] = [name for name in jar.namelist() if name.endswith(".so")]
        library = jar.extract(name, tmp_path)
    assert shell(host, missing, f"-Dio.rimeid.library={library}").get_ids("nextId")


def test_another_platform_is_named(new_host, shell):
    with pytest.raises(ChildProcessError, match="no native library for linux-sparc"):
        shell(new_host(worker=7), "-Dos.arch=sparc").run("nextId")


def test_a_relocated_package_error_names_the_remedy(jvm, tmp_path):
    def relocate(data):
        # Like the Shade plugin, this rewrites class names and string constants. The length is unchanged.
        return re.sub(rb"io([./])rimeid", rb"my\1shaded", data)

    with zipfile.ZipFile(jvm.jar) as source, zipfile.ZipFile(tmp_path / "fat.jar", "w") as relocated:
        for name in source.namelist():
            data = source.read(name)
            relocated.writestr(relocate(name.encode()).decode(), relocate(data) if ".class" in name else data)
    (tmp_path / "Main.java").write_text("void main() { my.shaded.RimeId.uuid4(); }")
    with pytest.raises(AssertionError, match="io.rimeid was relocated to my.shaded.*exclude io.rimeid"):
        jvm.run("-cp", tmp_path / "fat.jar", tmp_path / "Main.java")

"""The jar as a user gets it, and the manual's examples."""

import re
import zipfile
from xml.etree import ElementTree

import pytest

from harness.checkout import get_examples

EXAMPLES = get_examples("docs/jvm.md", "java")


def test_a_maven_project_runs_without_a_native_access_warning(jvm, tmp_path):
    """Covers Surefire, the class path and the module path, each set up as the manual says."""
    project = jvm.copy_project("consumer", tmp_path / "consumer", {"access=ALL-UNNAMED": "access=io.rimeid"})
    env = {"RIMEID_WORKER": "7"}
    jvm.run_maven(project, "package", "dependency:copy-dependencies", "-DincludeScope=runtime", env=env)
    assert (
        "Tests run: 1, Failures: 0" in (project / "target/surefire-reports/example.MainTest.txt").read_text()
    )
    [jar] = (project / "target/dependency").iterdir()
    assert jar.read_bytes() == jvm.jar.read_bytes()

    path = f"{project / 'target/consumer-1.jar'}:{jar}"
    assert jvm.run("-cp", path, "example.Main", env=env).stdout == "null 7\n"
    module_flags = ["--enable-native-access=io.rimeid", "-p", path]
    assert (
        jvm.run("-m", "example/example.Main", env=env, native_access=module_flags).stdout == "io.rimeid 7\n"
    )


def test_the_jars_have_the_projects_version(jvm):
    starter = jvm.root / f"dist/spring/rimeid-spring-boot-starter-{jvm.version}.jar"
    for path in (jvm.jar, starter):
        with zipfile.ZipFile(path) as jar:
            [pom] = [jar.read(name) for name in jar.namelist() if name.endswith("pom.xml")]
        assert ElementTree.fromstring(pom).findtext("{*}version") == jvm.version
    assert f"io.rimeid@{jvm.version} " in jvm.run("-p", jvm.jar, "--describe-module", "io.rimeid").stdout


@pytest.mark.parametrize("source", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_in_the_manual_runs(jvm, tmp_path, source):
    """A comment `// prints X` says what the line prints."""
    (tmp_path / "Example.java").write_text(source)
    env = {"RIMEID_WORKER": "7", "RIMEID_STORE": (tmp_path / "store").as_uri()}
    lines = jvm.run("-cp", jvm.jar, tmp_path / "Example.java", env=env).stdout.splitlines()
    assert lines
    assert set(re.findall(r"// prints (.*)", source)) <= set(lines)

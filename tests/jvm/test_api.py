"""The JUnit tests in src/, which cover the API within one JVM."""

import re


def test_junit_suite(jvm, tmp_path):
    class_path = f"{jvm.jar}:{jvm.classes}:{jvm.classes / 'junit.jar'}"
    launcher = ["org.junit.platform.console.ConsoleLauncher", "execute", "--select-package=io.rimeid"]
    # The pool's tests need the optimising compiler, and -Xcheck:jni reports any misuse of JNI.
    flags = ["-XX:TieredStopAtLevel=4", "-Xcheck:jni", f"-Djava.io.tmpdir={tmp_path}", "-cp", class_path]
    result = jvm.run(*flags, *launcher, "--fail-if-no-tests", "--disable-ansi-colors")
    assert re.search(r"\b0 tests skipped", result.stdout)
    assert not re.search(r"in native method|JNI local refs", result.stdout + result.stderr)

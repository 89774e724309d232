# The jar, the Spring Boot starter, and their tests and benchmarks.
.PHONY: dist-jvm dist-spring install-jvm lint-jvm test-jvm bench-jvm jvm-native
dist: dist-jvm dist-spring
lint: lint-jvm
test: test-jvm
bench-parts: bench-jvm

JVM_JAR := dist/rimeid-$(VERSION).jar
JVM_STARTER := dist/spring/rimeid-spring-boot-starter-$(VERSION).jar
JVM_SOURCES := $(shell find jvm/src -name '*.java')
JVM_CFG = $(shell rustc --print cfg | sed -n 's/^target_$(1)="\(.*\)"/\1/p')
JVM_LIBRARY := $(or $(CARGO_TARGET_DIR),target)/release/librimeid_jni.$(if $(filter Darwin,$(shell uname)),dylib,so)

# These tools run for seconds, which is too short for the optimising compiler to pay.
JVM_QUICK := -XX:TieredStopAtLevel=1 -XX:+UseSerialGC
JAVAC := javac $(addprefix -J,$(JVM_QUICK)) --release 25 -Xlint:all -Werror
# Only install-jvm touches the user's own Maven repository.
MVN := MAVEN_OPTS="$(JVM_QUICK) $${MAVEN_OPTS:-}" mvn --batch-mode --quiet
MVN_HERE := $(MVN) -Dmaven.repo.local=$(CURDIR)/build/m2
MVN_INSTALL_FILE := org.apache.maven.plugins:maven-install-plugin:3.2.0:install-file

dist-jvm: $(JVM_JAR)
dist-spring: $(JVM_STARTER)

jvm-native:
	cargo build --release --locked -p rimeid-jni

$(JVM_LIBRARY): jvm-native ;

# Inline concatenation and a jar that is not compressed each take tens of milliseconds off the first ID.
build/jvm/classes/module-info.class: $(JVM_SOURCES) mk/jvm.mk
	rm -rf $(@D)
	$(JAVAC) -g -Xdoclint:all/protected -XDstringConcat=inline -d $(@D) $(JVM_SOURCES)

$(JVM_JAR): build/jvm/classes/module-info.class $(JVM_LIBRARY) jvm/pom.xml
	rm -rf build/jvm/resources
	native=build/jvm/resources/io/rimeid/native/$(call JVM_CFG,os)-$(call JVM_CFG,arch); \
	maven=build/jvm/resources/META-INF/maven/io.rimeid/rimeid; \
	mkdir -p dist $$native $$maven; cp $(JVM_LIBRARY) $$native; cp jvm/pom.xml $$maven
	cp LICENSE-* build/jvm/resources/META-INF
	jar --create --no-compress --file $@ --module-version $(VERSION) -C build/jvm/classes . -C build/jvm/resources .

# The starter's tests find both jars in build/m2, where this leaves them.
$(JVM_STARTER): $(JVM_JAR) $(shell find jvm/spring-boot-starter/pom.xml jvm/spring-boot-starter/src -type f)
	rm -rf jvm/spring-boot-starter/target
	$(MVN_HERE) -f jvm/spring-boot-starter $(MVN_INSTALL_FILE) -Dfile=$(CURDIR)/$(JVM_JAR) install
	mkdir -p $(@D)
	cp jvm/spring-boot-starter/target/$(@F) $@

# The sources go along, so that an editor shows the Javadoc.
install-jvm: $(JVM_JAR) $(JVM_STARTER)
	jar --create --file build/jvm/sources.jar -C jvm/src/main/java .
	$(MVN) $(MVN_INSTALL_FILE) -Dfile=$(JVM_JAR) -Dsources=build/jvm/sources.jar
	jar --create --file build/jvm/sources.jar -C jvm/spring-boot-starter/src/main/java .
	$(MVN) $(MVN_INSTALL_FILE) -Dfile=$(JVM_STARTER) -Dsources=build/jvm/sources.jar

JUNIT_VERSION := 6.1.3
JUNIT := build/jvm/junit-platform-console-standalone-$(JUNIT_VERSION).jar
MVN_DEPENDENCY := org.apache.maven.plugins:maven-dependency-plugin:3.11.0

$(JUNIT):
	$(MVN_HERE) $(MVN_DEPENDENCY):copy -DoutputDirectory=$(@D) \
		-Dartifact=org.junit.platform:junit-platform-console-standalone:$(JUNIT_VERSION)

build/jvm/tests/ready: $(shell find tests/jvm/src -name '*.java') build/jvm/classes/module-info.class $(JUNIT)
	rm -rf $(@D)
	$(JAVAC) -cp build/jvm/classes:$(JUNIT) -d $(@D) $(filter %.java,$^)
	cp $(JUNIT) $(@D)/junit.jar
	touch $@

build/jvm/peers/ready: bench/jvm/pom.xml
	rm -rf $(@D)
	$(MVN_HERE) -f $< $(MVN_DEPENDENCY):copy-dependencies -DoutputDirectory=$(CURDIR)/$(@D)
	touch $@

build/jvm/bench/ready: $(wildcard bench/jvm/*.java) build/jvm/classes/module-info.class build/jvm/peers/ready
	rm -rf $(@D)
	$(JAVAC) -Xlint:-classfile -cp 'build/jvm/classes:build/jvm/peers/*' -d $(@D) $(filter %.java,$^)
	touch $@

# The compiler is the linter: everything is compiled with all warnings as errors.
lint-jvm: build/jvm/tests/ready build/jvm/bench/ready $(JVM_STARTER)

test-jvm: setup $(VENV)/ready build/jvm/tests/ready $(JVM_JAR) $(JVM_STARTER)
	$(PYTHON) -m pytest tests/jvm

bench-jvm: setup $(VENV)/ready build/jvm/bench/ready $(JVM_JAR)
	PYTHONPATH=tests $(PYTHON) bench/jvm/run.py $(JVM_JAR)

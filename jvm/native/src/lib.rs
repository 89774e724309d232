//! The native methods of `io.rimeid.Native`. Each converts its arguments, calls the core and converts the
//! result.

mod boundary;
mod generators;
mod handle;
mod jvm;
mod values;

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rimeid::ErrorKind;
    use rimeid::binding::{OPTIONS, Scope};

    fn read_java_source(class: &str) -> String {
        let path = format!("{}/../src/main/java/io/rimeid/{class}.java", env!("CARGO_MANIFEST_DIR"));
        std::fs::read_to_string(path).unwrap()
    }

    #[test]
    fn java_builders_have_a_setter_for_each_option() {
        for (scope, classes) in [
            (Scope::Snowflake, &["Snowflake"][..]),
            (Scope::Pool, &["Pool"]),
            (Scope::Sequence, &["SequenceBuilder", "CounterBuilder"]),
            (Scope::OrderNumbers, &["OrderNumbers", "CounterBuilder"]),
        ] {
            let source: String = classes.iter().copied().map(read_java_source).collect();
            let setters = source.split("option(\"").skip(1).filter_map(|call| call.split('"').next());
            // Counters accept `state_dir` and `runtime_dir`, but use neither.
            let options = OPTIONS.iter().filter(|option| {
                option.scopes.contains(&scope)
                    && (scope == Scope::Snowflake || !option.name.ends_with("_dir"))
            });
            assert_eq!(setters.collect::<BTreeSet<_>>(), options.map(|option| option.name).collect());
        }
    }

    #[test]
    fn java_has_a_constant_for_each_error_kind() {
        let source = read_java_source("ErrorKind");
        let lines = source.lines().map(|line| line.trim().trim_end_matches(','));
        let constants: Vec<_> = lines.filter(|line| line.starts_with(char::is_uppercase)).collect();
        assert_eq!(constants, ErrorKind::ALL.iter().map(|kind| kind.name()).collect::<Vec<_>>());
    }
}

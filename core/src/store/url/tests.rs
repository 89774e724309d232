use proptest::prelude::*;

use super::{StoreUrl, TlsMode};

fn parse(text: &str) -> StoreUrl {
    parse_with(text, "").unwrap_or_else(|error| panic!("{text}: {error}"))
}

/// `environment` is `NAME=value` pairs, separated by spaces.
fn parse_with(text: &str, environment: &str) -> Result<StoreUrl, String> {
    let variables = || environment.split(' ').filter_map(|pair| pair.split_once('='));
    StoreUrl::parse_in_environment(text, &|name| {
        variables().find(|pair| pair.0 == name).map(|pair| pair.1.into())
    })
}

#[test]
fn each_form_is_understood() {
    for (text, printed) in [
        (" FILE:///var/my%20ids/ \r\n", "file:///var/my ids"),
        ("file:/var/ids", "file:///var/ids"),
        ("file://localhost/var/my ids", "file:///var/my ids"),
        ("zk://A:1, b,[0::1]:3/x/y/", "zk://a:1,b:2181,[::1]:3/x/y"),
        ("redis://h/0?durability=Unchecked", "redis://h:6379"),
        ("redis+cluster://a,b?tls=true", "rediss://a:6379,b:6379"),
        ("redis://a,b/2?sentinel=main", "redis://a:26379,b:26379/2?sentinel=main"),
        ("rediss+sentinel://a/main/2", "rediss://a:26379/2?sentinel=main"),
        ("mariadb://h/ids?table=leaf_alloc", "mysql://h:3306/ids"),
        ("mysql+pymysql://h/ids?charset=utf8mb4&table=a.b", "mysql://h:3306/ids?table=a.b"),
        ("jdbc:mysql:loadbalance://a,b/ids?anyJavaKey=1", "mysql://a:3306,b:3306/ids"),
        ("jdbc:postgresql://h/ids?currentSchema=app,public", "postgres://h:5432/ids?schema=app"),
        ("mysql://a/x \n mysql://b/y?tickets=T", "mysql://a:3306/x?tickets=T mysql://b:3306/y?tickets=T"),
        ("etcd://[::1]/ids", "etcd://[::1]:2379/ids"),
        ("consul://h?ca=/ca.pem", "consul://h:8501"),
    ] {
        assert_eq!(parse(text).to_string(), printed);
    }
}

#[test]
fn urls_of_other_clients_are_understood() {
    for (text, expected) in [
        (
            "postgresql://h/ids?schema=public&connection_limit=5&pool_timeout=2",
            "postgres://h:5432/ids?schema=public",
        ),
        ("postgres://h:6543/ids?sslmode=require&supa=base-pooler.x", "postgres://h:6543/ids"),
        (
            "postgres://h/ids?search_path=app&pool_max_conns=4&gssencmode=disable",
            "postgres://h:5432/ids?schema=app",
        ),
        ("postgis://h/ids", "postgres://h:5432/ids"),
        ("r2dbc:pool:postgresql://h/ids?maxSize=5", "postgres://h:5432/ids"),
        ("postgresql:///ids?host=/run/postgresql", "postgres://%2Frun%2Fpostgresql:5432/ids"),
        ("postgresql://%2Frun%2Fpostgresql:5433/ids", "postgres://%2Frun%2Fpostgresql:5433/ids"),
        ("postgresql://me@/ids?host=/cloudsql/a:b:c", "postgres://%2Fcloudsql%2Fa:b:c:5432/ids"),
        ("postgresql://?host=a,b&port=1,2&dbname=ids", "postgres://a:1,b:2/ids"),
        ("postgresql+psycopg://me@/ids?host=a:1&host=b:2", "postgres://a:1,b:2/ids"),
        ("host=a port = 7 dbname='my ids' password='p w'", "postgres://a:7/my ids"),
        ("jdbc:p6spy:mysql://h/ids", "mysql://h:3306/ids"),
        ("jdbc:aws-wrapper:postgresql://h/ids?wrapperPlugins=failover", "postgres://h:5432/ids"),
        ("jdbc:mysql://h/ids?useSSL=false&trustCertificateKeyStoreUrl=file:t.jks", "mysql://h:3306/ids"),
        ("mysql2://h/ids?pool=5&timeout=5000&encoding=utf8mb4&reconnect=true", "mysql://h:3306/ids"),
        ("mysql://me@localhost/ids?unix_socket=/run/mysqld.sock", "mysql://%2Frun%2Fmysqld.sock:3306/ids"),
        ("me:word@tcp(h:3307)/ids?parseTime=true", "mysql://h:3307/ids"),
        ("redis://h/1?socket_connect_timeout=5&health_check_interval=30", "redis://h:6379/1"),
        ("valkeys://h", "rediss://h:6379"),
        ("unix:///run/redis.sock?db=2", "redis://%2Frun%2Fredis.sock:6379/2"),
        ("redis-sentinel://a,b/2#main", "redis://a:26379,b:26379/2?sentinel=main"),
        ("zk1:2181,zk2:2181/app", "zk://zk1:2181,zk2:2181/app"),
        ("zookeeper://a:1?backup=b:2&timeout=5000", "zk://a:1,b:2"),
        ("file:///ids?durability=unchecked", "file:///ids"),
    ] {
        assert_eq!(parse(text).to_string(), expected);
    }
}

#[test]
fn a_plus_is_a_space_only_for_drivers_that_decode_it() {
    for (scheme, expected) in
        [("jdbc:mysql", "a b+"), ("jdbc:postgresql", "a b+"), ("jdbc:mariadb", "a+b+"), ("mysql", "a+b+")]
    {
        assert_eq!(parse(&format!("{scheme}://h/ids?password=a+b%2B")).password.unwrap(), expected);
    }
}

#[test]
fn tls_is_never_weaker_than_the_driver() {
    use TlsMode::*;
    for (text, environment, expected) in [
        ("mysql://h/ids", "", Prefer),
        ("jdbc:mysql://h/ids?requireSSL=false", "", Prefer),
        ("jdbc:mysql://h/ids?useSSL=true&verifyServerCertificate=false", "", NoVerify),
        ("jdbc:mysql://h/ids?verifyServerCertificate=true", "", VerifyFull),
        ("jdbc:mysql://h/ids?useSSL=false&sslMode=VERIFY_CA&ca=/ca", "", VerifyCa),
        ("mysql://h/ids?sslaccept=strict", "", VerifyFull),
        ("mysql://h/ids?ssl={\"rejectUnauthorized\":true}", "", VerifyFull),
        ("postgres://h/ids?sslmode=allow", "", Prefer),
        ("postgres://h/ids?sslmode=no-verify", "", NoVerify),
        ("postgres://h/ids?sslmode=verify-ca", "", VerifyFull),
        ("postgres://h/ids?channel_binding=require", "", NoVerify),
        ("postgres://h/ids?sslmode=require&channel_binding=require", "", VerifyFull),
        ("postgres://h/ids", "PGSSLMODE=verify-full", VerifyFull),
        ("postgres://h/ids", "PGSSLMODE=disable", Disable),
        ("postgres://h/ids", "PGREQUIRESSL=1", VerifyFull),
        ("postgres://h/ids", "PGSSLROOTCERT=system", VerifyFull),
        ("postgres://h/ids?sslmode=disable", "PGSSLMODE=require", Disable),
        ("postgres://h/ids?ca=/ca", "PGSSLMODE=disable", VerifyFull),
        ("jdbc:postgresql://h/ids", "PGSSLMODE=disable", Prefer),
        ("rediss://h?ssl_cert_reqs=none", "", NoVerify),
        ("rediss://h?ssl_ca_certs=/ca&ssl_check_hostname=false", "", VerifyCa),
        ("redis://h", "PGSSLMODE=require", Disable),
    ] {
        assert_eq!(parse_with(text, environment).unwrap().tls, expected, "{text} {environment}");
    }
    assert!(parse_with("postgres://h/ids", "PGGSSENCMODE=require").unwrap_err().contains("PGGSSENCMODE"));
}

#[test]
fn libpq_variables_complete_a_url_and_never_move_one() {
    let environment = "PGHOST=other PGPORT=7 PGDATABASE=other PGUSER=me";
    assert_eq!(parse_with("postgres://", environment).unwrap().to_string(), "postgres://other:7/other");
    let url = parse_with("postgres://h/ids", environment).unwrap();
    assert_eq!((url.identity().as_str(), url.user.as_deref()), ("postgres://h:5432/ids", Some("me")));
}

#[test]
fn a_jdbc_url_works_as_pasted() {
    let url = parse(
        "jdbc:mysql://db:3307/leaf?useUnicode=true&amp;characterEncoding=UTF-8&amp;serverTimezone=GMT%2B8\
         &amp;user=me@corp&amp;password=p@ss/w?rd&amp;useSSL=false",
    );
    assert_eq!(url.to_string(), "mysql://db:3307/leaf");
    assert_eq!((url.user.as_deref(), url.password.as_deref()), (Some("me@corp"), Some("p@ss/w?rd")));
    assert_eq!(url.tls, TlsMode::Disable);
    for key in ["useSSL=true", "sslMode=VERIFY_IDENTITY", "sslmode=require", "ssl-ca=/ca.pem"] {
        assert_eq!(parse(&format!("jdbc:mysql://db/leaf?{key}")).tls, TlsMode::VerifyFull, "{key}");
    }
}

#[test]
fn passwords_need_no_escapes() {
    for password in
        ["p@ss", "a:b", "a/b", "a?b=c", "a#b", "a b", "100%", "50%ff", "a&b", "密码", "a@b/c", "a@b?c"]
    {
        let url = parse(&format!("postgres://me:{password}@db/ids?table=t"));
        assert_eq!(url.password.as_deref(), Some(password));
        assert_eq!(format!("{url:?}"), "postgres://db:5432/ids?table=t");
    }
    assert_eq!(parse("mysql://me:%31%2F%40@db/ids").password.unwrap(), "1/@");
    for text in ["redis://word@h", "redis://:word@h", "consul://word@h", "consul://h?token=word"] {
        assert_eq!((parse(text).user, parse(text).password), (None, Some("word".into())));
    }
}

#[test]
fn identity_ignores_credentials_and_order() {
    assert_eq!(parse("rediss://u:p@a,b/0").identity(), parse("redis://B:6379,a").identity());
    assert_ne!(parse("mysql://a/x").identity(), parse("mysql://a/x?table=t").identity());
}

/// Host file names hash this text, so it must equal that of release 0.1.0.
#[test]
fn identity_is_stable() {
    for (text, expected) in [
        ("file:///var/ids/", "file:///var/ids"),
        ("zookeeper://b,a:1/x", "zk://a:1,b:2181/x"),
        ("rediss://h/2?sentinel=m", "redis://h:26379/2?sentinel=m"),
        ("mariadb://b/y?tickets=T mysql://a/x", "mysql://a:3306/x?tickets=T mysql://b:3306/y?tickets=T"),
        ("jdbc:postgresql://h/x?table=t&currentSchema=a,b", "postgres://h:5432/x?schema=a&table=t"),
        ("etcd+https://[::1]", "etcd://[::1]:2379"),
        ("consul://h?dc=eu&tls=true", "consul://h:8501?dc=eu"),
        ("consul://h?ca=/ca.pem&sslmode=prefer", "consul://h:8500"),
    ] {
        assert_eq!(parse(text).identity(), expected);
    }
}

#[test]
fn a_mistake_is_named_and_the_password_is_not() {
    for (text, named) in [
        ("me:SECRET@db/ids", "expected a URL"),
        ("file://relative/dir", "absolute"),
        ("mysql://me:SECRET", "port"),
        ("mysql://me:SECRET@/ids", "host"),
        ("mysql://me:SECRET@db", "database"),
        ("mysql://me:12/SECRET@db/ids", "%2F"),
        ("mysql://me:12?SECRET=1@db/ids", "%3F"),
        ("mysql://me:a@SECRET?b=1@db/ids", "%3F"),
        ("mysql://db/ids?password=a&SECRET", "%26"),
        ("mysql://db/ids?password=a&SECRETcert=b", "%26"),
        ("mysql://db/ids?pasword=SECRET", "\"pasword\": did you mean password"),
        ("jdbc:mysql://db/ids?password=SECRET&tabel=t", "\"tabel\": did you mean table"),
        ("mysql://db/ids?table=t;password=SECRET", "table="),
        ("mysql://db/ids;password=SECRET", "after a ?"),
        ("mysql://db/ids&password=SECRET", "after a ?"),
        ("mysql://db/ids?table=t?password=SECRET", "table="),
        ("redis://:SECRET@h?durabilty=unchecked", "did you mean durability"),
        ("redis://:SECRET@h?table=t", "selects the data"),
        ("jdbc:postgresql://h/ids?password=SECRET&curentSchema=a", "did you mean currentschema"),
        (
            "jdbc:postgresql://h/ids?password=SECRET&sslcrl=/crl.pem",
            "\"sslcrl\" selects the data or the security",
        ),
        ("jdbc:postgresql://h/ids?dbname=other", "\"dbname\""),
        ("jdbc:postgresql://h/ids?sslfactory=com.example.Factory", "\"sslfactory\""),
        ("jdbc:mysql://h/ids?trustCertificateKeyStoreUrl=file:t.jks", "add ca="),
        ("jdbc:mysql://h/ids?clientCertificateKeyStoreUrl=file:t.jks", "add cert="),
        ("postgres://me:SECRET@h/ids?service=other", "\"service\""),
        ("postgres://me:SECRET@h/ids?gssencmode=require", "\"gssencmode\""),
        ("postgres://me:SECRET@h/ids?password_file=/secret", "not both"),
        ("consul://SECRET@h?ns=team", "\"ns\""),
        ("zk://me:SECRET@a:2181/app,b:2181/app", "zk://a:1,b:2/path"),
        ("a:2181/app,b:2181/app", "zk://a:1,b:2/path"),
        ("etcd://a/app,etcd://b/app", "etcd://a:1,b:2/path"),
        ("localhost:6379", "expected a URL"),
        ("file:///ids?x=1", "durability=unchecked"),
        ("redis://:SECRET@h?durability=no", "unchecked"),
        ("redis://:SECRET@h/ids", "number"),
        ("zk://a/x/../y", ".."),
        ("zk://me:SECRET@a zk://b", "commas"),
        ("postgres://me:SECRET@h/ids?sslmode=maybe", "verify-full"),
    ] {
        let error = parse_with(text, "").unwrap_err();
        assert!(error.contains(named) && !error.contains("SECRET"), "{text}: {error}");
    }
}

proptest! {
    #[test]
    fn no_password_is_ever_printed(before in "[a1@:/?&=#%, \\[]{0,5}", after in "[a1@:/?&=#%, \\]]{0,5}") {
        let printed = format!("{:?}", StoreUrl::parse(&format!("mysql://me:{before}secret{after}@db/ids")));
        prop_assert!(!printed.contains("secret"), "{printed}");
    }
}

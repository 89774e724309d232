package io.rimeid.spring;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.springframework.util.StringUtils.hasLength;

import io.rimeid.ErrorKind;
import io.rimeid.RimeIdException;
import java.net.URLEncoder;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A user name and a password that are given beside a URL, as for a {@code DataSource}. */
final class SqlLogin {
    private static final String SQL = "(?i)(?:jdbc:|mysql|mariadb|postg)[a-z0-9+:-]*//";
    private static final Pattern SQL_URL = Pattern.compile("(?i)^\\s*(?:jdbc:|" + SQL + ")");
    private static final Pattern BETWEEN_URLS = Pattern.compile("\\s+(?=" + SQL + ")");

    private final String query;

    SqlLogin(String username, String password) {
        query = formatParameter("user", username) + formatParameter("password", password);
    }

    /** Rejects credentials that no URL would use, rather than connecting without them. */
    void requireSqlUrl(String store, String coordinator) {
        if (!query.isEmpty() && !isSql(store) && !isSql(coordinator)) {
            throw new RimeIdException(ErrorKind.InvalidOption, false, "rimeid.username and rimeid.password go with a "
                    + "JDBC, mysql:// or postgres:// URL in rimeid.store or rimeid.coordinator, and there is none; "
                    + "any other store takes its credentials in its URL");
        }
    }

    /** Adds the login to a SQL URL, or to each of a list of ticket servers. It overrides one in the URL. */
    String addTo(String urls) {
        if (query.isEmpty() || !isSql(urls)) {
            return urls;
        }
        return BETWEEN_URLS.splitAsStream(urls.strip())
                .map(url -> url.contains("?") ? url + query : url + "?" + query.substring(1))
                .collect(Collectors.joining(" "));
    }

    private static boolean isSql(String url) {
        return url != null && SQL_URL.matcher(url).find();
    }

    private static String formatParameter(String key, String value) {
        // URLEncoder writes forms, where a space is "+"; in a store URL "+" is itself.
        return hasLength(value) ? "&" + key + "=" + URLEncoder.encode(value, UTF_8).replace("+", "%20") : "";
    }
}

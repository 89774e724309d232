//! Finds the IDs in a line, as people paste it from code, logs, SQL and spreadsheets.

/// What the MongoDB shell and Python print before an ID in brackets.
const WRAPPERS: [&str; 4] = ["ObjectId", "UUID", "Long", "NumberLong"];

/// Returns the words of `line` that should be IDs.
pub(super) fn split_words(mut line: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        loop {
            line = line.trim_start_matches(is_separator);
            let length = line.find(is_separator).unwrap_or(line.len());
            let (word, rest) = line.split_at(if length <= 3 {
                length.max(get_formatted_number_length(line))
            } else {
                length
            });
            line = rest;
            if !(rest.starts_with('(') && WRAPPERS.contains(&word)) {
                return (!word.is_empty()).then(|| strip_literal_suffix(word));
            }
        }
    })
}

fn is_separator(c: char) -> bool {
    // The ASCII test short-circuits the search for nearly every character.
    !c.is_ascii_alphanumeric() && (c.is_whitespace() || ",;|\"'`[](){}\u{feff}\u{200b}“”‘’，、；".contains(c))
}

/// Drops the `n` of a JavaScript BigInt and the `L` of a Java long, but not the end of a text form.
fn strip_literal_suffix(word: &str) -> &str {
    match word.strip_suffix(['n', 'L']) {
        Some(digits) if digits.len() > 12 && digits.bytes().all(|byte| byte.is_ascii_digit()) => digits,
        _ => word,
    }
}

/// Returns the length of a leading `1,541,815,603` or `1,5418E+18`, else 0. Such a number stays one word, to
/// be refused: split at its separators, it would pass for a list of small IDs.
fn get_formatted_number_length(text: &str) -> usize {
    let count_digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let mut end = count_digits(text);
    let Some(separator) = text[end..].chars().next().filter(|&c| end > 0 && is_separator(c)) else {
        return 0;
    };
    let mut groups = 0;
    while let Some(rest) = text[end..].strip_prefix(separator) {
        if groups == 0 && separator == ',' && rest[count_digits(rest)..].starts_with("E+") {
            return end + 1 + rest.find(is_separator).unwrap_or(rest.len());
        }
        // The bound keeps a long list of three-digit numbers from being one word.
        if count_digits(rest) != 3 || groups == 7 {
            break;
        }
        end += separator.len_utf8() + 3;
        groups += 1;
    }
    if groups >= 3 { end } else { 0 }
}

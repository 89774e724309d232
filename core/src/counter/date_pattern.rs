//! The date in an order number.

use jiff::civil::DateTime;

const MAX_PATTERN_BYTES: usize = 64;

/// Each field's `strftime` and Java spelling, its rank from the coarsest, and its width.
const FIELDS: [(&str, &str, usize, usize); 7] = [
    ("%Y", "yyyy", 0, 4),
    ("%y", "yy", 0, 2),
    ("%m", "MM", 1, 2),
    ("%d", "dd", 2, 2),
    ("%H", "HH", 3, 2),
    ("%M", "mm", 4, 2),
    ("%S", "ss", 5, 2),
];
const RANKS: [&str; 6] = ["year", "month", "day", "hour", "minute", "second"];

enum Piece {
    Literal(char),
    /// An index into [`FIELDS`].
    Field(usize),
}

/// A period is local civil time as the number `yyyyMMddHHmmss`, with the fields that the pattern lacks at zero.
pub(crate) struct DatePattern {
    pieces: Vec<Piece>,
    /// How many ranks it has.
    depth: usize,
}

impl DatePattern {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_PATTERN_BYTES || text.contains(char::is_control) {
            return Err(format!("expected at most {MAX_PATTERN_BYTES} bytes, and no control characters"));
        }
        let java = !text.contains('%');
        let (mut pieces, mut rest) = (Vec::new(), text);
        while let Some(first) = rest.chars().next() {
            let spelling = |field: usize| if java { FIELDS[field].1 } else { FIELDS[field].0 };
            let (piece, length) = match (0..FIELDS.len()).find(|field| rest.starts_with(spelling(*field))) {
                Some(field) => (Piece::Field(field), spelling(field).len()),
                None if rest.starts_with("%%") => (Piece::Literal('%'), 2),
                None if first == '%' || (java && first.is_ascii_alphabetic()) => {
                    return Err(
                        "expected the fields %Y %y %m %d %H %M %S, or else yyyy yy MM dd HH mm ss".into()
                    );
                }
                None => (Piece::Literal(first), first.len_utf8()),
            };
            pieces.push(piece);
            rest = &rest[length..];
        }
        let has = |rank| {
            pieces.iter().any(|piece| matches!(piece, Piece::Field(field) if FIELDS[*field].2 == rank))
        };
        let depth = (0..RANKS.len()).rfind(|rank| has(*rank)).map_or(0, |finest| finest + 1);
        match (0..depth).find(|rank| !has(*rank)) {
            Some(gap) => Err(format!(
                "it has the {} but not the {}, so numbers would repeat",
                RANKS[depth - 1],
                RANKS[gap]
            )),
            None => Ok(Self { pieces, depth }),
        }
    }

    /// The pattern in `strftime` spelling. Stores pin this text.
    pub(crate) fn canonical(&self) -> String {
        let spell = |piece: &Piece| match piece {
            Piece::Literal('%') => "%%".to_owned(),
            Piece::Literal(literal) => literal.to_string(),
            Piece::Field(field) => FIELDS[*field].0.to_owned(),
        };
        self.pieces.iter().map(spell).collect()
    }

    pub(crate) fn period(&self, time: DateTime) -> i64 {
        let fields = [time.month(), time.day(), time.hour(), time.minute(), time.second()];
        let whole =
            fields.iter().fold(i64::from(time.year()), |period, field| period * 100 + i64::from(*field));
        match self.depth {
            0 => 0,
            depth => whole - whole % unit(depth - 1),
        }
    }

    pub(crate) fn write(&self, period: i64, text: &mut String) {
        for piece in &self.pieces {
            match piece {
                Piece::Literal(literal) => text.push(*literal),
                Piece::Field(field) => {
                    let (_, _, rank, width) = FIELDS[*field];
                    push_digits(text, period / unit(rank), width);
                }
            }
        }
    }
}

/// Appends the last `width` digits of a number, which is several times faster than `write!`.
pub(crate) fn push_digits(text: &mut String, number: i64, width: usize) {
    let (mut digits, mut number) = ([0; 18], number as u64);
    for digit in digits[..width].iter_mut().rev() {
        *digit = b'0' + (number % 10) as u8;
        number /= 10;
    }
    digits[..width].iter().for_each(|digit| text.push(char::from(*digit)));
}

/// What one of a rank's units adds to a period.
fn unit(rank: usize) -> i64 {
    100_i64.pow((RANKS.len() - 1 - rank) as u32)
}

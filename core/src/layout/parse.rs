//! Layouts by name and by description.

use std::fmt;
use std::str::FromStr;

use super::{LAST_MS, Layout};
use crate::Error;
use crate::error::{error, quoted};
use crate::text::{parse_duration, parse_time};
use crate::time::UnixMs;

const fn standard(time_bits: u8, worker_bits: u8, sequence_bits: u8, epoch_ms: i64) -> Layout {
    Layout { epoch_ms, tick_ms: 1, time_bits, worker_bits, sequence_bits, worker_last: false }
}

const DEFAULT: Layout = standard(41, 10, 12, 1_735_689_600_000);
const TWITTER: Layout = standard(41, 10, 12, 1_288_834_974_657);

/// Of two names for one layout, the first is the one it prints as.
const PRESETS: &[(&str, Layout)] = &[
    ("default", DEFAULT),
    ("js", standard(41, 5, 7, DEFAULT.epoch_ms)),
    ("twitter", TWITTER),
    ("leaf", TWITTER),
    ("hutool", TWITTER),
    ("mybatis-plus", TWITTER),
    ("discord", standard(42, 10, 12, 1_420_070_400_000)),
    ("instagram", standard(41, 13, 10, 1_314_220_021_721)),
    ("sonyflake", Layout { tick_ms: 10, worker_last: true, ..standard(39, 16, 8, 1_409_529_600_000) }),
    ("mastodon", standard(48, 0, 16, 0)),
    ("tsid", standard(42, 10, 12, 1_577_836_800_000)),
    ("cosid", standard(41, 10, 12, 1_577_203_200_000)),
];

impl Default for Layout {
    fn default() -> Self {
        DEFAULT
    }
}

impl FromStr for Layout {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text)
            .map_err(|reason| error!(InvalidOption, "layout={} is not valid: {reason}", quoted(text)))
    }
}

impl Layout {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.contains('=') {
            return parse_description(text);
        }
        let preset = PRESETS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        preset.map(|(_, layout)| *layout).ok_or_else(|| {
            let names: Vec<&str> = PRESETS.iter().map(|(name, _)| *name).collect();
            format!("expected one of {}, or fields such as {}", names.join(", "), DEFAULT.description())
        })
    }

    /// The layout spelt out. Stores pin this text, so it must never change.
    pub(crate) fn description(&self) -> String {
        let (worker, sequence) =
            (format!("worker={}", self.worker_bits), format!("sequence={}", self.sequence_bits));
        let (middle, low) = if self.worker_last { (sequence, worker) } else { (worker, sequence) };
        format!("time={},{middle},{low},tick={}ms,epoch={}", self.time_bits, self.tick_ms, self.epoch_ms)
    }
}

fn parse_description(text: &str) -> Result<Layout, String> {
    let mut layout = Layout { time_bits: 0, worker_bits: 0, sequence_bits: 0, ..DEFAULT };
    let mut seen: Vec<String> = Vec::new();
    for item in text.split([',', ';']).filter(|item| !item.trim().is_empty()) {
        let (name, value) =
            item.split_once('=').ok_or_else(|| format!("{} needs a value", quoted(item.trim())))?;
        let (name, value) = (name.trim().to_lowercase(), value.trim());
        if seen.contains(&name) {
            return Err(format!("{name} is given twice"));
        }
        let bits =
            || value.parse().ok().filter(|bits| *bits < 64).ok_or(format!("{name} must be 0 to 63 bits"));
        match name.as_str() {
            "time" if seen.iter().any(|name| name == "worker" || name == "sequence") => {
                return Err("time must be the first field, or IDs would not sort by time".into());
            }
            "time" => layout.time_bits = bits()?,
            "sequence" => layout.sequence_bits = bits()?,
            "worker" => {
                layout.worker_bits = bits()?;
                layout.worker_last = layout.worker_bits > 0 && layout.sequence_bits > 0;
            }
            "tick" => {
                let whole = parse_duration(value).filter(|tick| tick.subsec_nanos() % 1_000_000 == 0);
                let tick_ms = whole.map(|tick| tick.as_millis()).filter(|ms| (1..=1000).contains(ms));
                layout.tick_ms = tick_ms.ok_or("tick must be whole milliseconds, from 1ms to 1s")? as u32;
            }
            "epoch" => {
                layout.epoch_ms = parse_time(value).map_err(|error| format!("in epoch, {error}"))?;
                if !(0..LAST_MS - 1000).contains(&layout.epoch_ms) {
                    return Err(format!("epoch must be from 1970 to 9999, not {}", UnixMs(layout.epoch_ms)));
                }
            }
            _ => {
                return Err(format!(
                    "{} is not one of time, worker, sequence, tick and epoch",
                    quoted(&name)
                ));
            }
        }
        seen.push(name);
    }
    let total = layout.time_bits() + layout.time_shift();
    if layout.time_bits < 2 || layout.sequence_bits == 0 {
        Err("it needs time, of at least 2 bits, and sequence, of at least 1".into())
    } else if total > 64 {
        Err(format!("its bits add up to {total}, and an ID has 64"))
    } else {
        Ok(layout)
    }
}

impl fmt::Display for Layout {
    /// The preset's name if there is one, else a description.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match PRESETS.iter().find(|(_, preset)| preset == self) {
            Some((name, _)) => f.write_str(name),
            None => f.write_str(&self.description()),
        }
    }
}

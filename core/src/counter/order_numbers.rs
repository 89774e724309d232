//! Order numbers: a prefix, a date and a counter that restarts with the date.
//!
//! One record holds the current period and its counter. The period only moves forward, and a number is
//! printed with the period that the store gave; so a slow clock or a repeated hour cannot repeat one.

use std::cell::Cell;
use std::sync::Arc;

use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::date_pattern::{DatePattern, push_digits};
use super::registry::{COUNTERS, CounterId, CounterRegistry, Position, Watermarks};
use super::segment_buffer::{BufferedSegment, Demand, SegmentBuffer, SegmentSource, Stride, create_client};
use crate::error::{error, quoted};
use crate::id_source::Wait;
use crate::id_source::debug_as_stats;
use crate::options::Scope;
use crate::options::groups;
use crate::options::values::{Values, parse_counter_name};
use crate::runtime::Runtime;
use crate::store::client::Services;
use crate::store::client::clock_skew::{Clocks, MAX_SKEW_MS};
use crate::store::record::{decode, increment_last_field, update_or_increment};
use crate::store::{Key, Store};
use crate::time::UnixMs;
use crate::{Builder, Error, Options, Result, Stats};

const MAX_PREFIX_BYTES: usize = 64;

/// What two clients must agree on for their numbers to differ.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Format {
    zone: String,
    pattern: String,
    digits: usize,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    format: Format,
    period: i64,
    next: i64,
}

struct OrderNumberSource {
    name: String,
    key: Key,
    format: Format,
    prefix: String,
    pattern: DatePattern,
    zone: TimeZone,
    step: i64,
    stride: Stride,
    options: Options,
    runtime: Arc<dyn Runtime>,
    watermarks: Arc<Watermarks>,
}

impl OrderNumberSource {
    fn period_at(&self, time: UnixMs) -> i64 {
        self.pattern.period(self.zone.to_datetime(time.to_timestamp()))
    }

    fn check_format(&self, pinned: &Format) -> Result<()> {
        let Format { zone, pattern, digits } = pinned;
        if *pinned == self.format {
            return Ok(());
        }
        Err(error!(
            LayoutMismatch,
            "the order numbers {} use zone={zone}, pattern={pattern} and digits={digits}: use those, or another name",
            quoted(&self.name)
        ))
    }

    /// The period and first free number after `stored`, by this host's clock.
    fn advance(&self, store: &mut dyn Store, stored: Option<Stored>) -> Result<(i64, i64)> {
        let mut position = (-1, 1);
        if let Some(stored) = stored {
            self.check_format(&stored.format)?;
            position = (stored.period, stored.next);
        }
        if self.period_at(self.runtime.read_wall()) > position.0 {
            let clocks = Clocks::read(&*self.runtime, store)?;
            clocks.check_skew()?;
            position = position.max((self.period_at(clocks.host), 1));
        }
        Ok(position)
    }

    /// An error if some host's clock has moved the period beyond what skew or a repeated hour explains.
    fn check_period(&self) -> Option<Error> {
        let (now, reached) = (self.runtime.read_wall(), self.watermarks.get_positions()[0]);
        let offset = [now, now - 2 * 3_600_000]
            .map(|time| self.zone.to_offset(time.to_timestamp()))
            .into_iter()
            .max()?;
        (reached.period > self.pattern.period(offset.to_datetime((now + MAX_SKEW_MS).to_timestamp()))).then(|| {
            error!(
                ClockSkew,
                "the order numbers {} are at {}, ahead of the clock ({now}), because a host's clock was wrong; the date \
                 stays until the clock reaches it, or use another name and prefix",
                quoted(&self.name),
                self.format_number(reached.period, reached.next)
            )
        })
    }

    fn format_number(&self, period: i64, number: i64) -> String {
        let mut text = String::with_capacity(self.prefix.len() + 32);
        text.push_str(&self.prefix);
        self.pattern.write(period, &mut text);
        push_digits(&mut text, number, self.format.digits);
        text
    }
}

impl SegmentSource for OrderNumberSource {
    fn fetch(&self, store: &mut dyn Store, demand: Demand) -> Result<Vec<BufferedSegment>> {
        let limit = 10_i64.pow(self.format.digits as u32);
        let count = self.step.max(demand.requested_count.saturating_mul(self.stride.step));
        let reached = self.watermarks.get_positions()[0];
        // The stored period can be ahead of this clock, and an increment must name it.
        let known_period = Cell::new(reached.period);
        let increment = |store: &mut _| {
            let period = self.period_at(self.runtime.read_wall()).max(known_period.get());
            let template = Stored { format: self.format.clone(), period, next: 0 };
            let end = increment_last_field(store, &self.key, &template, count, limit)?;
            Ok(end.map(|end| (period, end - count..end)))
        };
        let (period, numbers) = update_or_increment(store, &self.key, increment, |store, stored| {
            let (period, next) = self.advance(store, stored)?;
            known_period.set(period);
            if next >= limit {
                let (name, last) = (quoted(&self.name), self.format_number(period, limit - 1));
                return Err(error!(
                    Exhausted,
                    "the order numbers {name} have reached {last}: wait for the next period, or use another name with more digits"
                ));
            }
            let numbers = next..next.saturating_add(count).min(limit);
            Ok((Some(Stored { format: self.format.clone(), period, next: numbers.end }), (period, numbers)))
        })?;

        if (Position { period, next: numbers.start }) < reached {
            return Err(error!(
                StoreWentBack,
                "the order numbers {} are at {} but had reached {}, so the store lost data: restore it, or go on with \
                 another name and prefix",
                quoted(&self.name),
                self.format_number(period, numbers.start),
                self.format_number(reached.period, reached.next - 1)
            ));
        }
        self.watermarks.raise(0, Position { period, next: numbers.end });
        Ok(vec![BufferedSegment { block: self.stride.select(numbers), period }])
    }

    fn get_low_water(&self, _: usize) -> usize {
        0
    }

    fn step(&self) -> i64 {
        self.step
    }
}

fn parse_zone(text: &str) -> Result<(TimeZone, String), String> {
    let expected = "expected a name in the system's time zone database, such as Asia/Shanghai, or an offset such as +08:00";
    let zone = match text {
        _ if text.eq_ignore_ascii_case("UTC") || text.eq_ignore_ascii_case("Z") => TimeZone::UTC,
        _ if text.starts_with(['+', '-']) => {
            DateTimeParser::new().parse_time_zone(text).map_err(|_| expected)?
        }
        _ => TimeZone::get(text).map_err(|_| expected)?,
    };
    let name = zone
        .iana_name()
        .map_or_else(|| zone.to_offset(jiff::Timestamp::UNIX_EPOCH).to_string(), str::to_owned);
    Ok((zone, name))
}

fn parse_prefix(text: &str) -> Result<String, String> {
    let fits = text.len() <= MAX_PREFIX_BYTES && !text.contains(char::is_control);
    fits.then(|| text.to_owned())
        .ok_or_else(|| format!("expected at most {MAX_PREFIX_BYTES} bytes, and no control characters"))
}

/// Readable numbers such as `SO20270102000001`. With the default step of 1, each is one write to the store.
///
/// ```
/// # let dir = tempfile::tempdir().unwrap();
/// # let url = format!("file://{}", dir.path().display());
/// let orders = rimeid::OrderNumbers::builder("orders").store(&url).prefix("SO").zone("+08:00").build()?;
/// let number = orders.next()?;
/// assert!(number.starts_with("SO20") && number.ends_with("000001"));
/// # Ok::<(), rimeid::Error>(())
/// ```
#[derive(Clone)]
pub struct OrderNumbers(Arc<SegmentBuffer<OrderNumberSource>>);

debug_as_stats!(OrderNumbers);
impl groups::ForOrderNumbers for OrderNumbers {}
impl groups::ForCounter for OrderNumbers {}
impl groups::ForStore for OrderNumbers {}

impl OrderNumbers {
    /// Starts collecting options.
    pub fn builder(name: impl Into<String>) -> Builder<Self> {
        let name = name.into();
        Builder::new(move |options| Self::new(&name, options))
    }

    /// Checks the options against those that the name was first used with.
    ///
    /// # Errors
    /// `InvalidOption`, `LayoutMismatch`, `StoreUnavailable` or `StoreUnsafe`.
    pub fn new(name: &str, options: &Options) -> Result<Self> {
        Self::open(name, options, Services::from_os(), &COUNTERS)
    }

    pub(crate) fn open(
        name: &str,
        options: &Options,
        services: Services,
        registry: &CounterRegistry,
    ) -> Result<Self> {
        let (name, values) = (parse_counter_name(name)?, Values::new(options, Scope::OrderNumbers)?);
        let (pattern, (zone, zone_name)) =
            (values.parse("pattern", DatePattern::parse)?, values.parse("zone", parse_zone)?);
        let digits = values.number("digits", 1..=18)? as usize;
        let (prefix, stride) = (values.parse("prefix", parse_prefix)?, Stride::read(&values)?);
        let step = values.optional("step", |name| values.number(name, 1..=i32::MAX.into()))?.unwrap_or(1);
        let client = create_client(&values, services)?;
        let id = CounterId { store: Arc::clone(&client.url), is_sequence: false, name: name.clone() };
        let source = OrderNumberSource {
            key: Key::new("order-numbers", &name),
            name: name.clone(),
            format: Format { zone: zone_name, pattern: pattern.canonical(), digits },
            options: values.into_options(),
            watermarks: registry.get_watermarks(&id),
            prefix,
            pattern,
            zone,
            step,
            stride,
            runtime: Arc::clone(client.runtime()),
        };
        let key = source.key.clone();
        if let Some(record) = client.execute_with_timeout(move |store| store.read(&key))? {
            let Stored { format, period, next } = decode(&source.key, &record)?;
            source.check_format(&format)?;
            source.watermarks.raise(0, Position { period, next });
        }
        Ok(Self(registry.share_buffer(id, SegmentBuffer::new(source, client, name), |shared, created| {
            shared.source.options == created.source.options
        })))
    }

    /// The next order number.
    ///
    /// # Errors
    /// `Exhausted` when the period is full, `ClockSkew`, `StoreUnavailable` or `StoreWentBack`.
    pub fn next(&self) -> Result<String> {
        Ok(self.take(Wait::Yes)?.expect("a call that may wait gets a number"))
    }

    /// The next order number, or `None` if it has yet to be fetched.
    ///
    /// # Errors
    /// As [`next`](Self::next).
    pub fn try_next(&self) -> Result<Option<String>> {
        self.take(Wait::No)
    }

    fn take(&self, wait: Wait) -> Result<Option<String>> {
        Ok(self
            .take_segment(1, wait)?
            .map(|segment| self.0.source.format_number(segment.period, segment.block.first)))
    }

    fn take_segment(&self, max_count: usize, wait: Wait) -> Result<Option<BufferedSegment>> {
        let source = &self.0.source;
        self.0.take(max_count, source.period_at(source.runtime.read_wall()), wait)
    }

    /// The name of the record in the store.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The options that were given, and those that the environment added.
    pub fn options(&self) -> &Options {
        &self.0.source.options
    }

    /// The generator's state. `healthy` is false while calls are known to fail.
    pub fn stats(&self) -> Stats {
        self.0.stats(self.0.source.check_period())
    }
}

/// What bindings need to return order numbers in batches and in caller-owned buffers.
pub trait OrderNumberBatches {
    /// From one to `max_count` order numbers, with at most one write to the store; `None` only with `Wait::No`.
    fn reserve(&self, max_count: usize, wait: Wait) -> Result<Option<Vec<String>>>;

    /// The length of each order number, in bytes.
    fn get_text_length(&self) -> usize;
}

impl OrderNumberBatches for OrderNumbers {
    fn reserve(&self, max_count: usize, wait: Wait) -> Result<Option<Vec<String>>> {
        let texts = |segment: BufferedSegment| {
            segment.block.map(|number| self.0.source.format_number(segment.period, number)).collect()
        };
        Ok(self.take_segment(max_count, wait)?.map(texts))
    }

    fn get_text_length(&self) -> usize {
        self.0.source.format_number(0, 0).len()
    }
}

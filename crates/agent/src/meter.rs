//! Counts what a call uses, and prices it where no cost is reported.

use crate::{Call, Failure, FailureKind, Usage};
use genai_prices::{PriceRequest, UsageKey};
use serde::{Deserialize, Serialize};
use std::str::FromStr;

/// What the user says that a model costs, in dollars for a million tokens.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Price {
    /// A model's name, or an agent's whole spelling.
    pub of: String,
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

impl Price {
    fn of_tokens(&self, tokens: Tokens) -> f64 {
        let uncached = tokens.input.saturating_sub(tokens.cache_read).saturating_sub(tokens.cache_write);
        let parts = [
            (uncached, self.input),
            (tokens.cache_read, self.cache_read),
            (tokens.cache_write, self.cache_write),
            (tokens.output, self.output),
        ];
        parts.iter().map(|(count, rate)| *count as f64 * rate / 1e6).sum()
    }
}

/// Reads `MODEL=INPUT/OUTPUT[/CACHE_READ[/CACHE_WRITE]]`. A cached token costs as much as any other, unless it says so.
impl FromStr for Price {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (of, rates) = text.rsplit_once('=').unwrap_or_default();
        let rate = |rate: &str| {
            rate.trim().trim_start_matches('$').parse().ok().filter(|rate: &f64| rate.is_finite() && *rate >= 0.0)
        };
        match rates.split('/').map(rate).collect::<Option<Vec<_>>>().as_deref() {
            Some(&[input, output, ref cache @ ..]) if cache.len() <= 2 && !of.trim().is_empty() => {
                let [cache_read, cache_write] = [0, 1].map(|at| cache.get(at).copied().unwrap_or(input));
                Ok(Self { of: of.trim().into(), input, output, cache_read, cache_write })
            }
            _ => Err("write MODEL=INPUT/OUTPUT in dollars for a million tokens, such as gpt-7=2.5/10".into()),
        }
    }
}

/// Token counts, split as price lists split them.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Tokens {
    /// All input tokens, including those that were read from or written to the cache.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Tokens {
    /// For the formats that count cached tokens apart from the other input.
    pub fn apart(uncached: u64, cache_read: u64, cache_write: u64, output: u64) -> Self {
        Self { input: uncached.saturating_add(cache_read).saturating_add(cache_write), cache_read, cache_write, output }
    }

    pub fn is_empty(&self) -> bool {
        self.input == 0 && self.output == 0
    }

    /// The list price of one request.
    pub fn price(&self, provider: &str, model: &str) -> Option<f64> {
        self.price_in_parts(provider, model, 1.0)
    }

    /// The list price of a sum over requests, which must not be taken for one request at a long-context rate.
    pub fn price_of_sum(&self, provider: &str, model: &str) -> Option<f64> {
        self.price_in_parts(provider, model, self.input.div_ceil(100_000).max(1).next_power_of_two() as f64)
    }

    fn price_in_parts(&self, provider: &str, model: &str, parts: f64) -> Option<f64> {
        let part = |count: u64| count as f64 / parts;
        let usage = genai_prices::Usage::from([
            (UsageKey::INPUT_TOKENS, part(self.input)),
            (UsageKey::CACHE_READ_TOKENS, part(self.cache_read)),
            (UsageKey::CACHE_WRITE_TOKENS, part(self.cache_write)),
            (UsageKey::OUTPUT_TOKENS, part(self.output)),
        ]);
        let price = genai_prices::calculate(&PriceRequest::new(model, &usage).with_provider_id(provider)).ok()?;
        Some(price.total_price * parts)
    }
}

/// Whether the price list knows a model.
pub fn is_priced(provider: &str, model: &str) -> bool {
    Tokens::apart(1, 0, 0, 1).price(provider, model).is_some()
}

/// A running total. Its cost is unknown as soon as that of one part is.
pub struct Meter<'a> {
    /// The user's price beats any that is listed or reported.
    price: Option<&'a Price>,
    usage: Usage,
    unpriced: bool,
}

impl<'a> Meter<'a> {
    pub fn new(price: Option<&'a Price>) -> Self {
        Self { price, usage: Usage::default(), unpriced: false }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.price);
    }

    pub fn add(&mut self, tokens: Tokens, cost: Option<f64>) {
        let cost = self.price.filter(|_| !tokens.is_empty()).map(|price| price.of_tokens(tokens)).or(cost);
        self.usage.input_tokens = self.usage.input_tokens.saturating_add(tokens.input);
        self.usage.output_tokens = self.usage.output_tokens.saturating_add(tokens.output);
        self.unpriced |= cost.is_none();
        self.usage.cost_usd = cost.filter(|_| !self.unpriced).map(|cost| cost + self.usage.cost_usd.unwrap_or(0.0));
    }

    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// The failure of a call that has used what it was given.
    pub fn overspent(&self, call: &Call) -> Option<Failure> {
        let tokens = self.usage.tokens();
        let used = match self.usage.cost_usd.zip(call.max_cost) {
            Some((cost, most)) if cost >= most => format!("${cost:.4}"),
            _ if call.max_tokens.is_some_and(|most| tokens >= most) => format!("{tokens} tokens"),
            _ => return None,
        };
        Some(Failure::new(FailureKind::OverBudget, format!("the call used {used}, which was the rest of the budget")))
    }
}

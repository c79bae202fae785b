//! Compares what the two builds print.
//!
//! One difference is allowed. libstdc++ gets some casts wrong: for one, it takes Clang's internal
//! classes of one name for one class. relvt answers by the standard. So each cast prints whether it
//! went as the standard says, and the oracle is overruled where only relvt's build did.

use anyhow::{Result, bail};
use itertools::{EitherOrBoth, Itertools};
use std::collections::BTreeSet;

/// Returns the labels of the casts on which the oracle was overruled.
pub fn outputs(stock: &str, relvt: &str) -> Result<BTreeSet<String>> {
    let mut overruled = BTreeSet::new();
    for (line, pair) in (1..).zip(stock.lines().zip_longest(relvt.lines())) {
        if matches!(pair, EitherOrBoth::Both(stock, relvt) if stock == relvt) {
            continue;
        }
        let (stock, relvt) = pair.or("(nothing)", "(nothing)");
        match (cast_label(stock, "nonstandard "), cast_label(relvt, "standard ")) {
            (Some(wrong), Some(right)) if wrong == right => overruled.insert(right.to_owned()),
            _ => bail!("the outputs differ at line {line}\nstock: {stock}\nrelvt: {relvt}"),
        };
    }
    Ok(overruled)
}

fn cast_label<'a>(line: &'a str, verdict: &str) -> Option<&'a str> {
    line.strip_prefix(verdict)?.split(' ').next()
}

#[cfg(test)]
mod tests {
    use super::outputs;

    #[test]
    fn only_a_nonstandard_cast_of_the_oracle_may_differ() {
        let (wrong, right) = ("nonstandard cast1 null\n", "standard cast1 8\n");
        assert_eq!(outputs(wrong, right).unwrap().len(), 1);
        assert!(outputs(right, right).unwrap().is_empty());
        assert!(outputs(right, wrong).is_err());
        assert!(outputs(right, "standard cast1 16\n").is_err());
        assert!(outputs(wrong, "standard cast2 8\n").is_err());
        assert!(outputs(right, "").is_err());
    }
}

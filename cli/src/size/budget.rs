//! `relvt size --budget`: the limit on one file's figure, or on its growth from one file to the next.

use super::Size;
use crate::table::figure;
use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use std::str::FromStr;

#[derive(Clone, Copy, ValueEnum)]
enum Figure {
    Relocations,
    DirtyPages,
    Bytes,
}

#[derive(Clone)]
pub struct Budget {
    text: String,
    figure: Figure,
    limit: f64,
    is_percentage: bool,
}

impl FromStr for Budget {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, limit) = text.split_once('=').context("write it as FIGURE=N or FIGURE=N%")?;
        let Ok(figure) = Figure::from_str(name, false) else {
            bail!("the figures are relocations, dirty-pages and bytes");
        };
        let number =
            limit.strip_suffix('%').unwrap_or(limit).parse().ok().filter(|it: &f64| it.is_finite());
        let number = number.with_context(|| format!("'{limit}' is not a number"))?;
        Ok(Self {
            text: text.to_owned(),
            figure,
            limit: number,
            is_percentage: limit.ends_with('%'),
        })
    }
}

impl Budget {
    /// A line that says so, if it is passed.
    pub(super) fn check(&self, sizes: &[Size]) -> Result<Option<String>> {
        let read = |size: &Size| match self.figure {
            Figure::Relocations => size.relocations.total,
            Figure::DirtyPages => size.dirty_pages,
            Figure::Bytes => size.file_bytes,
        };
        let (before, after, what) = match sizes {
            [old, new] => (
                read(old),
                read(new),
                format!("from {} to {}", figure(read(old)), figure(read(new))),
            ),
            _ => {
                ensure!(
                    !self.is_percentage,
                    "--budget {}: a percentage needs two files",
                    self.text
                );
                (0, read(&sizes[0]), format!("at {}", figure(read(&sizes[0]))))
            }
        };
        let allowed =
            if self.is_percentage { before as f64 * self.limit / 100.0 } else { self.limit };
        Ok((after as f64 - before as f64 > allowed)
            .then(|| format!("over the budget {}, {what}", self.text)))
    }
}

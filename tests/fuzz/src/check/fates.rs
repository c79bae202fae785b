//! Holds a link's report and schema against what the program's placement allows.
//!
//! A program prints the same if nothing converts, so its output alone would let that pass.

use super::report::{Hierarchy, Report};
use crate::model::program::{Expectation, Fate};
use anyhow::{Result, ensure};
use std::path::Path;

/// `schema` is empty if the link wrote none.
pub fn check(expected: &[Expectation], report: &Report, schema: &str) -> Result<()> {
    for Expectation { class, file, fate, has_table } in expected {
        let holds = |hierarchy: &&Hierarchy| {
            let mut named = hierarchy.classes.iter().filter(|it| it.name == *class);
            named.any(|it| it.file.as_deref().is_some_and(|it| Path::new(it).ends_with(file)))
        };
        let subject = format!("'{class}' of {file} must be {fate}");
        let Some(hierarchy) = report.hierarchies.iter().find(holds) else {
            ensure!(!has_table, "{subject}, but the report lacks it");
            continue;
        };
        let reason = hierarchy.reason.as_deref();
        let found = reason.map_or("converted".to_owned(), |it| format!("kept ({it})"));
        let wanted = (*fate == Fate::Resilient).then_some("resilient");
        ensure!(reason == wanted, "{subject}, but it is {found}");
        // The report does not tell a mapped class from another that converted.
        let is_listed = schema.split_whitespace().any(|it| it == class);
        ensure!(
            is_listed || !(*fate == Fate::Mapped && *has_table),
            "{subject}, but the schema lacks it"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    /// The error for a class `A` of `file`, if the report has one of `./a.h`.
    fn error(file: &str, fate: Fate, reason: Option<&str>, schema: &str) -> Option<String> {
        let classes = json!([{ "name": "A", "file": "./a.h" }]);
        let report =
            json!({ "faults": [], "hierarchies": [{ "reason": reason, "classes": classes }] });
        let expected = Expectation { class: "A".into(), file: file.into(), fate, has_table: true };
        let outcome = check(&[expected], &serde_json::from_value(report).unwrap(), schema);
        outcome.err().map(|it| it.to_string())
    }

    #[test]
    fn each_fate_that_comes_true_passes() {
        assert_eq!(error("a.h", Fate::Converted, None, ""), None);
        assert_eq!(error("a.h", Fate::Mapped, None, "1 1A # A\n"), None);
        assert_eq!(error("a.h", Fate::Resilient, Some("resilient"), ""), None);
    }

    #[test]
    fn each_shortfall_is_named() {
        let errors = [
            error("a.h", Fate::Converted, Some("thin_lto"), ""),
            error("b.h", Fate::Converted, None, ""),
            error("a.h", Fate::Mapped, None, "1 2AB # AB\n"),
            error("a.h", Fate::Resilient, Some("exported"), ""),
        ];
        assert_eq!(
            errors.map(Option::unwrap),
            [
                "'A' of a.h must be converted, but it is kept (thin_lto)",
                "'A' of b.h must be converted, but the report lacks it",
                "'A' of a.h must be mapped, but the schema lacks it",
                "'A' of a.h must be resilient, but it is kept (exported)",
            ]
        );
    }
}

//! Holds a link's report and schema against what the program's placement allows.
//!
//! A program prints the same if nothing converts, so its output alone would let that pass.

use super::report::{Hierarchy, Report};
use crate::model::program::{Expectation, Fate};
use anyhow::{Result, bail, ensure};

/// `schema` is empty if the link wrote none.
pub fn check(expected: &[Expectation], report: &Report, schema: &str) -> Result<()> {
    for Expectation { class, file, fate, has_table } in expected {
        let subject = format!("'{class}' of {file} must be {fate}");
        let Some(hierarchy) = report.hierarchies.iter().find(|it| it.has(class, file)) else {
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

/// `hierarchies` are those of all the modules' reports.
pub fn check_product(expected: &[Expectation], hierarchies: &[Hierarchy]) -> Result<()> {
    for Expectation { class, file, fate, has_table } in expected {
        let subject = format!("'{class}' of {file} must be {fate}");
        let listed = || hierarchies.iter().filter(|it| it.has(class, file));
        // relvt takes the objects of a hierarchy with no vtable in the product for outside code's.
        if listed().all(|it| it.tables == 0) {
            ensure!(!has_table, "{subject}, but no report has a vtable of it");
            continue;
        }
        for Hierarchy { reason, regime, .. } in listed() {
            if let Some(reason) = reason {
                bail!("{subject}, but it is kept ({reason})");
            }
            let fits = *fate == Fate::Converted || *regime == fate.to_string();
            ensure!(fits, "{subject}, but it is {regime}");
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn hierarchy(reason: Option<&str>, regime: &str, tables: u64) -> serde_json::Value {
        let classes = json!([{ "name": "A", "file": "./a.h" }]);
        json!({ "reason": reason, "regime": regime, "tables": tables, "classes": classes })
    }

    #[test]
    fn every_module_of_a_product_must_have_the_regime() {
        let error = |fate, tables, reason, regime| {
            let both = json!([hierarchy(None, "shared", tables), hierarchy(reason, regime, 0)]);
            let both: Vec<Hierarchy> = serde_json::from_value(both).unwrap();
            let expected =
                Expectation { class: "A".into(), file: "a.h".into(), fate, has_table: true };
            check_product(&[expected], &both).err().map(|it| it.to_string())
        };
        assert_eq!(error(Fate::Shared, 1, None, "shared"), None);
        assert_eq!(error(Fate::Converted, 1, None, "shared"), None);
        let errors = [
            error(Fate::Private, 1, None, "shared"),
            error(Fate::Shared, 1, Some("contract"), "standard"),
            error(Fate::Shared, 0, None, "shared"),
        ];
        assert_eq!(
            errors.map(Option::unwrap),
            [
                "'A' of a.h must be private, but it is shared",
                "'A' of a.h must be shared, but it is kept (contract)",
                "'A' of a.h must be shared, but no report has a vtable of it",
            ]
        );
    }

    /// The error for a class `A` of `file`, if the report has one of `./a.h`.
    fn error(file: &str, fate: Fate, reason: Option<&str>, schema: &str) -> Option<String> {
        let report = json!({ "faults": [], "hierarchies": [hierarchy(reason, "private", 1)] });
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

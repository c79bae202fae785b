//! Reads the binaries of a product: for `relvt product` before it has a contract, and for
//! `relvt verify` once it is installed.

mod binary;
mod names;
mod tree;

pub use binary::{Binary, find, read_note};
pub use names::OldNames;
pub use tree::check_tree;

use crate::evidence::read_native;
use crate::survey::Runtime;
use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use relvt_abi::evidence::{Input, InputKind, Language};
use relvt_abi::product::join::Product;
use relvt_abi::product::module_name;
use relvt_abi::product::summary::Summary;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub fn gather(paths: &[PathBuf]) -> Result<Product> {
    let binaries = find(paths)?;
    let summaries = binaries.iter().map(|it| {
        let summary = it.summary.as_deref().map(Summary::decode).transpose();
        summary.with_context(|| it.path.display().to_string())
    });
    let summaries: Vec<Option<Summary>> = summaries.try_collect()?;
    let first = binaries.iter().zip(&summaries).find(|(_, summary)| summary.is_some());
    let (first, _) = first.context(
        "none of these files has a summary\n>>> link them with relvt, and do not strip them until the contract is written",
    )?;
    for other in &binaries {
        let [one, two] = [first, other].map(|it| it.path.display());
        ensure!(
            other.architecture == first.architecture,
            "{one} and {two} are for different processors"
        );
    }

    let runtime = Runtime::of_architecture(first.architecture)?;
    let mut seen = binaries.iter().map(|it| it.module.clone()).collect();
    let (mut product, mut pending) = (Product::default(), Vec::new());
    for (binary, summary) in binaries.into_iter().zip(summaries) {
        match summary {
            Some(mut summary) => {
                summary.is_closed.then(|| summary.module.clone_from(&binary.module));
                let is_linked =
                    |name: &str| summary.libraries.iter().any(|it| it == module_name(name));
                pending.extend(needed(&binary, is_linked, &runtime, &mut seen, &mut product));
                product.exports.extend(binary.exports);
                product.modules.push(summary);
            }
            None if runtime.contains(&binary.path)
                || binary.stands_alone(|it| runtime.has_library(it.as_ref())) =>
            {
                product.apart.push(binary.module);
            }
            None => pending.push(binary),
        }
    }
    while let Some(binary) = pending.pop() {
        product.outsiders.push(as_evidence(&binary)?);
        pending.extend(needed(&binary, |_| true, &runtime, &mut seen, &mut product));
    }
    product.outsiders.sort_by(|a, b| (&a.module, &a.path).cmp(&(&b.module, &b.path)));
    Ok(product)
}

/// The `wanted` libraries that the loader brings in for `binary`, less those that have been `seen`.
/// One that cannot be read becomes an outsider that says so.
fn needed(
    binary: &Binary,
    wanted: impl Fn(&str) -> bool,
    runtime: &Runtime,
    seen: &mut HashSet<String>,
    product: &mut Product,
) -> Vec<Binary> {
    let mut found = Vec::new();
    for name in binary.libraries().filter(|it| wanted(it)) {
        let path = binary
            .dynamic
            .find(name.as_ref(), &binary.path)
            .or_else(|| runtime.find_library(name.as_ref()));
        if path.as_ref().is_some_and(|it| runtime.contains(it))
            || !seen.insert(module_name(&name).to_owned())
        {
            continue;
        }
        let missing =
            || format!("{} needs it, and it was not found: add it to the paths", binary.module);
        match path
            .with_context(missing)
            .and_then(|it| Binary::read(&it)?.context("it is no library"))
        {
            Ok(library) => found.push(library),
            Err(error) => product.outsiders.push(Input {
                module: module_name(&name).to_owned(),
                path: Path::new("/").join(&name).display().to_string(),
                name,
                kind: InputKind::Unreadable(format!("{error:#}")),
                language: Language::Unknown("it cannot be read".to_owned()),
                ..Input::default()
            }),
        }
    }
    found
}

fn as_evidence(binary: &Binary) -> Result<Input> {
    let input = read_native(&binary.path)?.input;
    // `--trust` can then name it as the contract does, and as a link would.
    let path = Path::new(&input.path).with_file_name(&binary.module).display().to_string();
    Ok(Input { name: input.path.clone(), path, type_names: binary.type_names()?, ..input })
}

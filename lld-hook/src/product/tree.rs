//! Checks that the modules of an installed product agree, from what `strip` leaves of them.
//!
//! It finds what the loader would, and also what the loader cannot: stock code that only `dlopen`
//! brings in, and that names no class.

use super::Binary;
use crate::evidence::read_native;
use crate::survey::Runtime;
use anyhow::Result;
use itertools::Itertools;
use relvt_abi::evidence::Language;
use relvt_abi::options::Globs;
use relvt_abi::product::module_name;
use relvt_abi::product::note::Note;
use relvt_abi::prove::is_trusted;
use relvt_abi::symbols::unshared;
use std::collections::HashSet;

/// Returns a message for each problem.
pub fn check_tree(binaries: &[Binary], trust: &Globs) -> Result<Vec<String>> {
    let notes = binaries.iter().filter_map(|it| it.note.as_ref()).collect_vec();
    let pairs = notes.iter().tuple_combinations().filter_map(|(a, b)| a.disagreement(b));
    let mut problems =
        pairs.map(|it| format!("{it}\n>>> link both with one contract")).collect_vec();

    let exports: HashSet<&str> =
        binaries.iter().flat_map(|it| &it.exports).map(String::as_str).collect();
    let converted: HashSet<&str> =
        exports.iter().filter_map(|it| unshared(it)).filter(|it| !exports.contains(it)).collect();
    let sharing = notes.iter().find(|it| it.first_shared().is_some());
    for binary in binaries {
        let name = binary.path.display();
        let is_stale = |it: &&String| {
            (converted.contains(it.as_str()) && binary.note.is_none())
                || unshared(it)
                    .is_some_and(|old| exports.contains(old) && !exports.contains(it.as_str()))
        };
        if let Some(symbol) = binary.imports.iter().find(is_stale) {
            problems.push(format!(
                "{name} needs {symbol}, and the tree has that table only in the other layout"
            ));
        } else if let Some(sharing) = sharing.filter(|_| binary.note.is_none()) {
            problems.extend(stray(binary, binaries, sharing, &notes, trust)?);
        }
    }
    Ok(problems)
}

/// For a binary that follows no contract, in a tree where `sharing` has a shared class.
fn stray(
    binary: &Binary,
    tree: &[Binary],
    sharing: &Note,
    notes: &[&Note],
    trust: &Globs,
) -> Result<Option<String>> {
    let class = sharing.first_shared().map_or("", |it| &it.name);
    let (name, start) =
        (binary.path.display(), format!("class '{class}' is shared in {}", sharing.module));
    let names = [&*binary.module, module_name(&name.to_string())].map(str::to_owned);
    if notes.iter().any(|it| names.iter().any(|name| it.modules.contains(name))) {
        return Ok(Some(format!(
            "{start}, and {name} was linked without the contract\n>>> link it with -Wl,--relvt-product=FILE"
        )));
    }
    if notes.iter().any(|it| names.iter().any(|name| it.outside.contains(name))) {
        return Ok(None);
    }
    let (input, runtime) =
        (read_native(&binary.path)?.input, Runtime::of_architecture(binary.architecture).ok());
    let was_harmless = notes.iter().any(|it| it.harmless.contains(&binary.module));
    let stands_alone = binary.stands_alone(|library| {
        let is_plain = || {
            tree.iter()
                .filter(|it| it.module == module_name(library))
                .all(|it| it.note.as_ref().is_none_or(|it| it.roots.is_empty()))
        };
        runtime.as_ref().is_some_and(|it| it.has_library(library.as_ref()))
            || (was_harmless && is_plain())
    });
    let may_be_cxx =
        if was_harmless { input.language == Language::Cxx } else { input.may_be_cxx() };
    Ok((may_be_cxx && !stands_alone && !is_trusted(&input, trust)).then(|| {
        format!(
            "{start}, and {name} may be C++ that the contract does not allow for\n\
             >>> link it with relvt and the contract, or show it to 'relvt product'; or pass --trust if it never uses those classes"
        )
    }))
}

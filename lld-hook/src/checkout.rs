//! Finds where each source file is now, so that a glob of paths means what its author sees.
//!
//! An object has the paths of the build that made it. `-ffile-prefix-map` changes those, and a
//! compiler cache hands out the object of another checkout. The file is looked for around the link,
//! and counts only if it has the very text that was compiled.

use itertools::Itertools;
use relvt_abi::digest;
use relvt_abi::facts::{Move, Origin};
use relvt_abi::options::Options;
use relvt_abi::program::Program;
use std::fs;
use std::path::{Component, Path, PathBuf};

/// `directory` is where the link runs.
pub(crate) fn locate(program: &mut Program, options: &Options, directory: &Path) {
    let globs = [&options.private, &options.public].map(|it| Vec::from(it.clone())).concat();
    if globs.iter().all(|it| it == "*") {
        return;
    }
    let named = globs.iter().filter(|it| it.starts_with('/')).map(|it| {
        let literal = it.split(['*', '?', '[', '{']).next().unwrap_or_default();
        Path::new(literal.rsplit_once('/').map_or("/", |(directory, _)| directory))
    });
    // The deepest comes first, or the other checkout would be found under its own name.
    let roots = [directory].into_iter().chain(named).flat_map(Path::ancestors).unique();
    let roots = roots.sorted_by_key(|it| std::cmp::Reverse(it.components().count())).collect_vec();
    for unit in &mut program.units {
        unit.moved = unit.origin.as_ref().and_then(|it| find(it, &roots));
    }
}

fn find(origin: &Origin, roots: &[&Path]) -> Option<Move> {
    let old = Path::new(&origin.path);
    let names = old.components().filter(|it| matches!(it, Component::Normal(_))).collect_vec();
    let tails = || (0..names.len()).map(|at| names[at..].iter().collect::<PathBuf>());
    let mut places = roots.iter().flat_map(|root| tails().map(move |tail| root.join(tail)));
    let new = places.find(|it| {
        it.is_file() && fs::read(it).is_ok_and(|text| digest([&*text]) == origin.digest)
    })?;

    let pairs = old.ancestors().zip(new.ancestors());
    let (from, to) = { pairs }
        .find(|(old, new)| old.file_name().is_none() || old.file_name() != new.file_name())?;
    let text = |path: &Path| path.to_str().map(|it| format!("{}/", it.trim_end_matches('/')));
    let from = if from.as_os_str().is_empty() { String::new() } else { text(from)? };
    Some(Move { from, to: text(to)? }).filter(|it| it.from != it.to)
}

//! Finds the globs that match nothing. A misspelt `--relvt-keep` would otherwise protect nothing,
//! and say nothing.

use super::outside::input_names;
use crate::Demangle;
use crate::evidence::Evidence;
use crate::options::{Options, class_tails, path_tails};
use crate::program::Program;
use itertools::Itertools;

/// A warning for each.
pub fn idle_globs(
    program: &Program,
    evidence: &Evidence,
    options: &Options,
    demangle: Demangle,
) -> Vec<String> {
    let by_class =
        [("keep", &options.keep), ("resilient", &options.resilient), ("mapped", &options.mapped)];
    let is_wanted = by_class.iter().any(|(_, globs)| !globs.is_empty());
    let classes = program.classes.indices().filter(|&it| is_wanted && program.is_dynamic(it));
    let classes = classes.map(|it| program.class_name(it, demangle)).collect_vec();
    let definitions = program.classes.iter().flat_map(|it| &it.definitions);
    let has_paths = !options.private.is_empty() || !options.public.is_empty();
    let files = definitions
        .filter(|_| has_paths)
        .flat_map(|it| program.paths_of(it))
        .unique()
        .collect_vec();
    let inputs = evidence.inputs.iter().flat_map(input_names).collect_vec();

    let mut idle = Vec::new();
    for (option, globs) in by_class {
        let unmatched = globs.unmatched(classes.iter().flat_map(|it| class_tails(it)));
        idle.push((option, unmatched, "class with a virtual function"));
    }
    for (option, globs) in [("private", &options.private), ("public", &options.public)] {
        let unmatched = globs.unmatched(files.iter().flat_map(|it| path_tails(it)));
        idle.push((option, unmatched, "file that defines a class with a virtual function"));
    }
    if evidence.unlisted.is_none() {
        let unmatched = options.trust.unmatched(inputs.iter().flat_map(|it| path_tails(it)));
        idle.push(("trust", unmatched, "input that was built without relvt"));
    }

    let each = idle.into_iter().flat_map(|(option, globs, what)| {
        globs.into_iter().map(move |glob| {
            format!(
                "--relvt-{option}: '{}' matches no {what}\n>>> correct it, or remove it",
                glob.escape_debug()
            )
        })
    });
    each.collect()
}

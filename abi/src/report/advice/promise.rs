//! Chooses the globs that it is safe to propose for `--relvt-private`.
//!
//! A class that a public class hands out is public too, though nothing shows it. So no header is
//! proposed that lies in or under a directory with a public one.

use crate::decide::Link;
use crate::prove::Proof;
use crate::verdict::Reason;
use itertools::Itertools;

pub(super) fn shows_public(reason: Reason) -> bool {
    matches!(reason, Reason::InInterface | Reason::Exported | Reason::NamedOutside)
}

/// Those that cover the hierarchies which need nothing but a promise.
pub(super) fn safe_globs(link: Link, proof: &Proof) -> Vec<String> {
    let program = link.program;
    let own = program.classes.indices().filter(|&it| program.is_dynamic(it));
    let public = own.filter_map(|it| Some((it, program.definition(it)?))).filter(|(class, it)| {
        !it.facts.runtime
            && (link.is_public(it) || proof.causes_of(*class).any(|it| shows_public(it.reason)))
    });
    let public = public.map(|(_, it)| &*it.facts.file).unique().collect_vec();

    let mut known = rustc_hash::FxHashMap::default();
    let by_hierarchy = proof.hierarchies.iter().filter_map(|hierarchy| {
        let globs = hierarchy.causes.iter().map(|it| {
            matches!(it.reason, Reason::SharedHeader | Reason::SharedSource).then_some(())?;
            let file = it.witness.file.as_deref()?;
            known
                .entry((it.reason, file))
                .or_insert_with(|| private_glob(&public, it.reason, file))
                .clone()
        });
        globs.collect::<Option<Vec<String>>>()
    });
    let all = by_hierarchy.flatten().sorted().dedup().collect_vec();
    let covers = |outer: &String, inner: &String| {
        outer != inner && outer.strip_suffix('*').is_some_and(|it| inner.starts_with(it))
    };
    all.iter().filter(|inner| !all.iter().any(|outer| covers(outer, inner))).cloned().collect()
}

/// A glob that covers `file`, and none of the `public` files or their neighbours.
pub(super) fn private_glob(public: &[&str], reason: Reason, file: &str) -> Option<String> {
    let directory = |file: &str| file.rsplit_once('/').map_or("", |it| it.0).to_owned() + "/";
    let own = directory(file);
    let escaped = globset::escape(own.trim_start_matches('/'));
    let escaped = if file.starts_with('/') { format!("/{escaped}") } else { escaped };

    let is_near = |it: &&str| own.starts_with(&directory(it)) || it.starts_with(&own);
    if !public.iter().any(is_near) {
        return Some(format!("{escaped}*"));
    }
    let extension = file.rsplit_once('.').filter(|_| reason == Reason::SharedSource)?.1;
    let covers = |it: &&str| it.starts_with(&own) && it.ends_with(&format!(".{extension}"));
    Some(match public.iter().any(covers) {
        false => format!("{escaped}*.{extension}"),
        true => globset::escape(Some(file).filter(|it| !public.contains(it))?),
    })
}

//! Compares two versions of a manifest. A change is safe if every client of the old one still
//! works.

use super::GROWTH;
use super::manifest::{Class, Manifest, Method};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Debug, PartialEq, Eq)]
pub struct Change {
    pub class: String,
    pub safe: bool,
    pub text: String,
}

/// `lost` has the symbols that only the old library defines, less those of inline functions.
pub fn diff(old: &Manifest, new: &Manifest, lost: &[String]) -> Vec<Change> {
    let by_name = |it: &'_ Manifest| -> FxHashMap<String, usize> {
        it.classes.iter().map(|it| it.name.clone()).zip(0..).collect()
    };
    let (in_old, in_new) = (by_name(old), by_name(new));
    let found = old.classes.iter().map(|class| match in_new.get(&class.name) {
        Some(&at) => compare(class, &new.classes[at], lost),
        None => vec![(false, "removed: a client that uses it does not load".to_owned())],
    });
    let found: Vec<_> = found.collect();

    let mut changes = Vec::new();
    for (class, own) in old.classes.iter().zip(&found) {
        // What a class merely inherits is said once, for the base.
        let bases = class.bases.iter().filter_map(|it| in_old.get(&it.name));
        let inherited: FxHashSet<_> = bases.flat_map(|&at| &found[at]).collect();
        let own = own.iter().filter(|it| !(it.1.starts_with('\'') && inherited.contains(it)));
        changes.extend(own.cloned().map(|(safe, text)| Change {
            class: class.name.clone(),
            safe,
            text,
        }));
    }
    let added = new.classes.iter().filter(|it| !in_old.contains_key(&it.name));
    changes.extend(added.map(|it| Change {
        class: it.name.clone(),
        safe: true,
        text: "added".to_owned(),
    }));
    changes
}

/// Each change, and whether it is safe. That of a method starts with its name in quotes.
fn compare(old: &Class, new: &Class, lost: &[String]) -> Vec<(bool, String)> {
    let mut found = Vec::new();
    if old.size != new.size {
        let (before, after) = (old.size, new.size);
        found.push((
            false,
            format!("size changed from {before} to {after} bytes: data members are not relocated"),
        ));
    }
    if old.vptrs != new.vptrs {
        found.push((false, "its vptrs changed in number or place".to_owned()));
    }
    if new.is_final != old.is_final {
        found.push((false, finality(new.is_final)));
    }
    if old.has_key_function && !new.has_table {
        found.push((
            false,
            "lost its vtable: define one of its virtual functions in a source file".to_owned(),
        ));
    }
    for symbol in
        lost.iter().filter(|it| is_member(it, &old.mangled) && !old.functions.contains(it))
    {
        found.push((false, format!("{symbol} is gone: a client that imports it does not load")));
    }
    if new.slots > old.slots + GROWTH {
        let text =
            format!("gained more than {GROWTH} slots: a client that subclasses it does not load");
        found.push((false, text));
    }
    for base in old.bases.iter().filter(|it| !new.bases.contains(it)) {
        found.push((false, format!("base {} was removed or moved", base.name)));
    }
    for base in new.bases.iter().filter(|it| old.bases.iter().all(|old| old.name != it.name)) {
        found.push((true, format!("gained the base {}", base.name)));
    }

    let (before, after) = (by_key(old), by_key(new));
    for method in &new.methods {
        let Method { key, name, slot, introduced_by, declared_by, pure, .. } = method;
        let mut say = |safe, what: String| found.push((safe, format!("'{name}' {what}")));
        let Some(was) = before.get(&**key) else {
            let stops = "a call on an old client's subclass stops";
            match method {
                _ if key.starts_with('~') => {
                    say(false, "became virtual: old clients do not override it".to_owned())
                }
                Method { pure: true, .. } => say(false, format!("added, and pure: {stops}")),
                Method { lacks_body: true, .. } => {
                    say(false, format!("added, with no body in the library: {stops}"))
                }
                _ => say(true, format!("added, in slot {}", slot.0)),
            }
            continue;
        };
        if method.is_final != was.is_final {
            say(false, finality(method.is_final));
        }
        if *declared_by == new.name && was.declared_by != new.name {
            say(
                true,
                format!(
                    "gained an override: a call that was compiled as direct still runs that of {}",
                    was.declared_by
                ),
            );
        }
        if *pure && !was.pure {
            say(false, "became pure: a call on an old client's subclass may stop".to_owned());
        }
        if *introduced_by != was.introduced_by {
            say(true, format!("moved from {} to {introduced_by}", was.introduced_by));
        } else if *slot != was.slot {
            say(true, format!("moved from slot {} to {}", was.slot.0, slot.0));
        }
    }
    for method in old.methods.iter().filter(|it| !after.contains_key(&*it.key)) {
        found.push((
            false,
            format!(
                "'{}' removed: a call of it stops, and an override of it is never called",
                method.name
            ),
        ));
    }
    found
}

fn by_key(class: &Class) -> FxHashMap<&str, &Method> {
    class.methods.iter().map(|it| (&*it.key, it)).collect()
}

fn finality(is_final: bool) -> String {
    if is_final { "became final" } else { "is no longer final" }.to_owned()
}

/// A member's symbol is `_ZN`, its qualifiers, and its class's name, less any `N` and `E` around
/// it.
fn is_member(symbol: &str, class: &str) -> bool {
    let scope = class.strip_prefix('N').and_then(|it| it.strip_suffix('E')).unwrap_or(class);
    symbol
        .strip_prefix("_ZN")
        .is_some_and(|it| it.trim_start_matches(['V', 'K', 'R', 'O']).starts_with(scope))
}

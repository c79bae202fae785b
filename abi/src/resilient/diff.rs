//! Compares two versions of a manifest. A change is safe if no client of the old one can notice it.

use super::GROWTH;
use super::manifest::{Class, Manifest, Method};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Debug, PartialEq, Eq)]
pub struct Change {
    pub class: String,
    pub safe: bool,
    pub text: String,
}

pub fn diff(old: &Manifest, new: &Manifest) -> Vec<Change> {
    let by_name = |it: &'_ Manifest| -> FxHashMap<String, usize> {
        it.classes.iter().map(|it| it.name.clone()).zip(0..).collect()
    };
    let (in_old, in_new) = (by_name(old), by_name(new));
    let found = old.classes.iter().map(|class| match in_new.get(&class.name) {
        Some(&at) => compare(class, &new.classes[at]),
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
fn compare(old: &Class, new: &Class) -> Vec<(bool, String)> {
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
    if new.is_final && !old.is_final {
        found.push((false, "became final".to_owned()));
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
    for Method { key, name, slot, introduced_by, pure } in &new.methods {
        let mut say = |safe, what: String| found.push((safe, format!("'{name}' {what}")));
        let Some(was) = before.get(&**key) else {
            match pure {
                true => say(
                    false,
                    "added, and pure: a call on an old client's subclass stops".to_owned(),
                ),
                false => say(true, format!("added, in slot {}", slot.0)),
            }
            continue;
        };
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
            format!("'{}' removed: a client that calls it stops there", method.name),
        ));
    }
    found
}

fn by_key(class: &Class) -> FxHashMap<&str, &Method> {
    class.methods.iter().map(|it| (&*it.key, it)).collect()
}

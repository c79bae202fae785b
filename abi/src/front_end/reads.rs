//! Holds the reads that marking finds in a function against those that the front end saw.

use super::{Facts, ReadKind};
use crate::facts::{Use, UseKind};
use itertools::Itertools;

/// A use of a vptr whose class the IR does not give.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unattributed {
    Read(ReadKind),
    Unknown,
}

impl Facts {
    /// Takes the classes of a function's reads from the front end, if that saw as many as the IR
    /// has. Returns the uses that are left with no class.
    pub fn attribute(
        &mut self,
        function: &str,
        reader: Option<usize>,
        found: &[Unattributed],
    ) -> Vec<UseKind> {
        let reader = reader.and_then(|it| self.readers.get(it));
        let place = || match reader.and_then(|it| it.place.clone()) {
            Some(place) => place,
            None => format!("{}, in {function}", self.unit.source),
        };
        let (mut uses, mut unknown) = (Vec::new(), Vec::new());
        for (found, count) in found.iter().copied().counts().into_iter().sorted() {
            let reads = reader.iter().flat_map(|it| &it.reads);
            let seen = reads.filter(|it| Unattributed::Read(it.kind) == found).collect_vec();
            let kind = match found {
                Unattributed::Read(ReadKind::TypeId) => UseKind::TypeId,
                Unattributed::Read(ReadKind::Top) => UseKind::Top,
                // Clang leaves out a type test only in a hierarchy with an `lto_public` class,
                // which stays standard whichever of its calls this is.
                Unattributed::Read(ReadKind::PublicCall) if seen.len() >= count => continue,
                _ => UseKind::UnknownRead { place: place() },
            };
            uses.extend(
                seen.iter().map(|it| Use { class: self.name(&it.class), kind: kind.clone() }),
            );
            unknown.extend((seen.len() < count).then_some(kind));
        }
        self.unit.uses.append(&mut uses);
        unknown
    }
}

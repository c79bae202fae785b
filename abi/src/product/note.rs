//! What a module that follows a contract tells the others as it loads: the layout that it expects
//! of each root that it uses. `runtime/product.cpp` reads it, and so does `relvt verify`.
//!
//! It is an ELF note, which `strip` keeps. The note's type is the format's version. After its
//! heading come little-endian words:
//!
//! ```text
//!   digest (64 bits), build (64 bits), the number of roots
//!   for each root, by ascending key:  key (64 bits), layout, where its name is in the text
//!   text, each name ending in NUL:    the module; each of the three lists, then NUL; the roots
//! ```

use super::contract::Layout;
use super::summary;
use crate::digest;
use itertools::{EitherOrBoth, Itertools};
use serde::{Deserialize, Serialize};

pub const SECTION: &str = ".note.relvt";
pub const OWNER: &[u8] = b"relvt";
pub const VERSION: u32 = 1;

const LAYOUTS: [Layout; 3] = [Layout::Standard, Layout::Shared, Layout::Private];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    /// The contract's, so that two modules of one contract need compare nothing else. Zero if the
    /// module has a root that the contract lacks or lays out otherwise.
    pub digest: u64,
    pub module: String,
    /// Tells a second copy of the module from another module of its name, whose private tables are
    /// packed in another way.
    pub build: u64,
    pub roots: Vec<Root>,
    /// The contract's modules, the outside C++ that it allows for, and the other binaries that it
    /// has seen. Those are harmless only while they have no sign of C++, or stand alone.
    pub modules: Vec<String>,
    pub outside: Vec<String>,
    pub harmless: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Root {
    pub key: u64,
    pub layout: Layout,
    pub name: String,
}

impl Root {
    pub(super) fn new(class: &summary::Class, layout: Layout) -> Self {
        Self { key: digest([class.key.as_bytes()]), layout, name: class.short_name() }
    }
}

impl Note {
    /// Internal roots of several files can have one key. A shared one among them counts.
    pub(super) fn new(module: &str, roots: Vec<Root>) -> Self {
        let roots = roots.into_iter().sorted().dedup_by(|a, b| a.key == b.key).collect();
        Self { module: module.to_owned(), roots, ..Self::default() }
    }

    pub fn first_shared(&self) -> Option<&Root> {
        self.roots.iter().find(|it| it.layout == Layout::Shared)
    }

    /// Why the two modules cannot be in one process. Two copies of one module can.
    pub fn disagreement(&self, other: &Self) -> Option<String> {
        let pairs = self.roots.iter().merge_join_by(&other.roots, |a, b| a.key.cmp(&b.key));
        let (own, theirs) = pairs.filter_map(EitherOrBoth::both).find(|(a, b)| {
            a.layout != b.layout || (a.layout == Layout::Private && self.build != other.build)
        })?;
        let [(here, first), (there, second)] =
            [(self, own), (other, theirs)].map(|(note, root)| (&note.module, root.layout.name()));
        Some(format!("class '{}' is {first} in {here}, and {second} in {there}", own.name))
    }

    /// With the heading of an ELF note.
    pub fn encode(&self) -> Vec<u8> {
        let word = |it: usize| u32::try_from(it).expect("a note is small").to_le_bytes();
        let (lists, end) = ([&self.modules, &self.outside, &self.harmless], String::new());
        let names = [&self.module]
            .into_iter()
            .chain(lists.into_iter().flat_map(|it| it.iter().chain([&end])));
        let mut text = names.flat_map(|it| it.bytes().chain([0])).collect_vec();
        let mut body =
            [&self.digest.to_le_bytes()[..], &self.build.to_le_bytes(), &word(self.roots.len())]
                .concat();
        for root in &self.roots {
            let layout = LAYOUTS.iter().position(|&it| it == root.layout).expect("it has them all");
            body.extend(
                root.key.to_le_bytes().into_iter().chain(word(layout)).chain(word(text.len())),
            );
            text.extend(root.name.bytes().chain([0]));
        }
        body.extend(text);
        body.resize(body.len().next_multiple_of(4), 0);
        [
            &word(OWNER.len() + 1)[..],
            &word(body.len()),
            &VERSION.to_le_bytes(),
            OWNER,
            &[0; 3],
            &body,
        ]
        .concat()
    }

    /// Takes what follows the heading. `None` if it is damaged.
    pub fn decode(body: &[u8]) -> Option<Self> {
        let (digest, rest) = body.split_first_chunk()?;
        let (build, rest) = rest.split_first_chunk()?;
        let (count, rest) = rest.split_first_chunk()?;
        let (entries, text) =
            rest.split_at_checked((u32::from_le_bytes(*count) as usize).checked_mul(16)?)?;
        let names = |from: usize| {
            Some(
                text.get(from..)?
                    .split(|&it| it == 0)
                    .map(|it| String::from_utf8_lossy(it).into_owned()),
            )
        };
        let roots = entries.as_chunks::<16>().0.iter().map(|entry| {
            let word = |at: usize| u32::from_le_bytes(entry.as_chunks().0[at]) as usize;
            let key = u64::from_le_bytes(*entry.first_chunk()?);
            Some(Root { key, layout: *LAYOUTS.get(word(2))?, name: names(word(3))?.next()? })
        });
        let (roots, mut names) = (roots.collect::<Option<_>>()?, names(0)?);
        let module = names.next()?;
        let [modules, outside, harmless] =
            [(); 3].map(|()| names.by_ref().take_while(|it| !it.is_empty()).collect());
        let [digest, build] = [*digest, *build].map(u64::from_le_bytes);
        Some(Self { digest, module, build, roots, modules, outside, harmless })
    }
}

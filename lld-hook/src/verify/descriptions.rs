//! Reads the description of each resilient class as a client will, and compares it with the manifest.
//! `runtime/resilient.cpp` has the records.

use crate::elf::Linked;
use anyhow::{Context, Result, ensure};
use relvt_abi::resilient::manifest::{self, Class, Manifest};
use relvt_abi::symbols::DESCRIPTION_PREFIX;
use std::collections::{HashMap, HashSet};
use std::ffi::CStr;

/// `libraryFormat` in the shim.
const FORMAT: i32 = 1;
const THROUGH_POINTER: i32 = 1;

/// Returns how many classes the file describes.
pub fn check(file: &Linked) -> Result<usize> {
    let Some(section) = file.section(manifest::SECTION) else { return Ok(0) };
    let exports: HashMap<String, u64> =
        file.exports()?.into_iter().map(|it| (it.name, it.address)).collect();
    let reader = Reader { file, relocated: file.relocations.iter().map(|it| it.place).collect() };
    let classes = Manifest::parse(file.contents(section))?.classes;
    for class in &classes {
        // A client that finds no description of a class takes it for an ordinary one.
        let (symbol, name) = (format!("{DESCRIPTION_PREFIX}{}", class.mangled), &class.name);
        let &address = exports
            .get(&symbol)
            .with_context(|| format!("it does not export {symbol}, which describes '{name}'"))?;
        reader
            .class(address, class)
            .with_context(|| format!("the description of '{name}' is wrong"))?;
    }
    Ok(classes.len())
}

struct Reader<'a> {
    file: &'a Linked,
    relocated: HashSet<u64>,
}

impl Reader<'_> {
    /// Word `index` of the record at `address`.
    fn number(&self, address: u64, index: u64) -> Result<i32> {
        let word = self.file.loaded_from(address.wrapping_add(4 * index)).first_chunk();
        Ok(i32::from_le_bytes(*word.with_context(|| format!("{address:#x} is not in the file"))?))
    }

    fn follow(&self, address: u64, index: u64) -> Result<u64> {
        Ok(address.wrapping_add(4 * index).wrapping_add_signed(self.number(address, index)?.into()))
    }

    fn class(&self, address: u64, class: &Class) -> Result<()> {
        let format = self.number(address, 0)?;
        ensure!(format == FORMAT, "it has format {format}, and this relvt knows only {FORMAT}");
        let count = usize::try_from(self.number(address, 1)?)?;
        ensure!(
            count == class.vptrs.len(),
            "it has {count} vptrs, and the manifest {}",
            class.vptrs.len()
        );
        for (&offset, part) in class.vptrs.iter().zip((self.follow(address, 2)?..).step_by(16)) {
            ensure!(
                i64::from(self.number(part, 0)?) == offset,
                "it has no vptr at offset {offset}"
            );
            let slots = self.part(part)?;
            let lacking = class
                .methods
                .iter()
                .find(|it| offset == 0 && slots.get(it.key.as_bytes()) != Some(&it.slot.index()));
            lacking.map_or(Ok(()), |it| {
                Err(anyhow::anyhow!("'{}' is not in slot {}", it.name, it.slot.0))
            })?;
        }
        Ok(())
    }

    /// Returns the slot of each key.
    fn part(&self, part: u64) -> Result<HashMap<&[u8], usize>> {
        let (count, keys, functions) =
            (u64::try_from(self.number(part, 1)?)?, self.follow(part, 2)?, self.follow(part, 3)?);
        let (mut slots, mut last) = (HashMap::new(), &[][..]);
        for at in (0..count).map(|it| 2 * it) {
            let key = CStr::from_bytes_until_nul(self.file.loaded_from(self.follow(keys, at)?));
            let key = key.ok().context("a key is not in the file")?.to_bytes();
            let slot =
                u32::try_from(self.number(keys, at + 1)?).ok().filter(|&it| u64::from(it) < count);
            ensure!(std::mem::replace(&mut last, key) <= key, "its keys are not in order");
            slots.insert(key, slot.context("a key leads past the last slot")? as usize);

            let target = self.follow(functions, at)?;
            match self.number(functions, at + 1)? {
                THROUGH_POINTER => ensure!(
                    self.relocated.contains(&target),
                    "the loader does not fill slot {}",
                    at / 2
                ),
                _ => ensure!(
                    self.file.is_code(target),
                    "slot {} leads to {target:#x}, which is not code",
                    at / 2
                ),
            }
        }
        Ok(slots)
    }
}

//! Reads the fragments of a ThinLTO link's objects, and how lld resolved their symbols.

use crate::decided::gather_evidence;
use crate::evidence::Bitcode;
use crate::protocol::{Planning, Request};
use crate::thin::parse_resolutions;
use anyhow::{Context, Result, bail};
use relvt_abi::dispatch::common_features;
use relvt_abi::evidence::{Evidence, InputKind};
use relvt_abi::fragment::{self, Fragment, Piece, Resolution, Resolutions};
use relvt_abi::options::Options;
use relvt_abi::program::Program;
use relvt_abi::symbols::FRAGMENT_TAG;
use relvt_abi::wire;

pub struct Gathered {
    /// Each with its digest.
    pub fragments: Vec<(u64, Fragment)>,
    pub resolutions: Resolutions,
    pub evidence: Evidence,
    /// Whether the link has bitcode with no fragment, such as objects for full LTO.
    pub is_mixed: bool,
}

/// It takes LLVM to read bitcode and the fragment in it, so the plugin lends those two.
pub fn gather(
    request: &Request,
    planning: &Planning,
    read_bitcode: fn(&[u8]) -> Result<Bitcode>,
    mut read_fragment: impl FnMut(&[u8]) -> Option<Vec<u8>>,
) -> Result<Gathered> {
    let path = &planning.resolutions;
    let text = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut resolutions = parse_resolutions(&String::from_utf8_lossy(&text));
    let (mut fragments, mut used, mut damaged) = (Vec::new(), Vec::new(), None);
    let (mut classes, mut is_mixed) = (wire::Classes::default(), false);
    let evidence = gather_evidence(request, &planning.survey, &mut |name, data| {
        let mut file = read_bitcode(data)?;
        used.append(&mut file.used);
        let Some(tag) = file.symbols.iter().find(|it| it.name.starts_with(FRAGMENT_TAG)) else {
            is_mixed = true;
            return Ok(file);
        };
        // An archive can have another member of the same name, which lld did not load.
        if let Some(Resolution { files: unread @ 1.., .. }) = resolutions.get_mut(&tag.name) {
            *unread -= 1;
            let fragment =
                read_fragment(data).and_then(|it| wire::decode_fragment(&it, &mut classes).ok());
            match tag.name[FRAGMENT_TAG.len()..].parse().ok().zip(fragment) {
                Some(found) => fragments.push(found),
                None => damaged = Some(name.to_owned()),
            }
        }
        file.thin = false;
        Ok(file)
    })?;

    // With a fragment missing, nothing is known of that file's reads, whatever the user trusts.
    if damaged.is_some()
        || resolutions.iter().any(|(name, it)| name.starts_with(FRAGMENT_TAG) && it.files > 0)
    {
        let name = damaged.as_deref().unwrap_or("a ThinLTO object of this link");
        bail!("{name} has no facts that this relvt can read\n>>> compile it again with this relvt");
    }
    let named = evidence.inputs.iter().flat_map(|input| {
        input.symbols.iter().map(|it| (&it.name, input.kind != InputKind::SharedLibrary))
    });
    for (name, is_in_link) in named.chain(used.iter().map(|it| (it, true))) {
        if let Some(resolution) = resolutions.get_mut(name) {
            resolution.named_outside = true;
            resolution.seen_outside |= is_in_link;
        }
    }
    Ok(Gathered { fragments, resolutions, evidence, is_mixed })
}

pub struct Joined {
    pub program: Program,
    /// The processor's features that all the objects were compiled for.
    pub features: Option<String>,
    pub sites: Vec<(String, u64)>,
}

/// `full` describes the code that the link has for full LTO, if any.
pub fn join(
    mut full: Option<Fragment>,
    fragments: Vec<(u64, Fragment)>,
    resolutions: &Resolutions,
    options: &Options,
) -> Result<Joined> {
    // An object for full LTO has made its tables weak, so that the plan can take their place.
    if let Some(Program { tables, symbols, vtts, .. }) = full.as_mut().map(|it| &mut it.program) {
        for table in tables {
            symbols[table.symbol].replaced_as = Some(symbols[table.symbol].name.clone());
        }
        // Its code has no markers for VTTs in such a link, and so reads them as pointers.
        vtts.iter_mut().for_each(|it| it.has_other_uses = true);
    }
    let thin = fragments.into_iter().map(|(digest, it)| (Some(digest), it));
    let all: Vec<_> = full.map(|it| (None, it)).into_iter().chain(thin).collect();
    let features = common_features(all.iter().filter_map(|(_, it)| it.features.clone()));
    let sites = all.iter().flat_map(|(_, it)| it.call_sites.clone()).collect();
    let pieces = all.into_iter().map(|(digest, it)| Piece { digest, program: it.program });
    Ok(Joined {
        program: fragment::merge(pieces.collect(), resolutions, options)?,
        features,
        sites,
    })
}
